"""The opinions behind a decision, as `mpdf_msgs/SourceOpinions`."""

from array import array

from mpdf_msgs.msg import SourceOpinion, SourceOpinions
from mpdf_ros.config import Config
from mpdf_ros.core.record import Record
from mpdf_ros.nodes.stamps import set_time


def source_opinions(record: Record, config: Config) -> SourceOpinions:
    message = SourceOpinions(subject=record.decision.subject, labels=config.labels)
    set_time(message.header.stamp, record.decision.stamp_ns)
    opinions, worth = record.case.opinions.tolist(), record.worth.tolist()
    for source, name in enumerate(config.sources):
        channel = record.channel_of(source)
        opinion, confidence = opinions[channel], max(opinions[channel])
        said = SourceOpinion(
            name=name,
            heard=confidence > 0,
            refined=channel != source,
            voted=bool(record.voting[channel]),
            label=config.labels[opinion.index(confidence)] if confidence else "",
            confidence=confidence,
            worth=worth[channel],
            probabilities=array("d", opinion),
        )
        message.sources.append(said)
    return message
