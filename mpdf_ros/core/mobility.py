"""Whether a config lets the robot move at all."""

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.schema import SourceConfig
from mpdf_ros.core.case import Case
from mpdf_ros.core.guard import Guard
from mpdf_ros.core.model import Model
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.core.subject import Subject

MOST_TRIED = 8


def why_it_cannot_move(config: Config) -> str:
    """Empty if it decides a label that is no warning when each source is at its surest."""
    if config.safe_label is None or config.objects:
        return ""
    guard, ranks = Guard(config), Ranking(config).ranks
    model, count = Model(config), len(config.sources)
    problem = ""
    for label in [label for label, rank in enumerate(ranks) if not rank][:MOST_TRIED]:
        name = config.labels[label]
        opinions = np.zeros((2 * count, len(ranks)))
        surest = {key: _surest(source, name) for key, source in config.sources.items()}
        for opinion, sure in zip(opinions, surest.values(), strict=False):
            opinion[:] = (1 - sure) / (len(ranks) - 1) if sure else 0
            opinion[label] = sure
        case = Case(0, opinions, np.asarray(opinions.any(1)), (0,) * count)
        verdict = guard.judge(
            Subject("", [], 0), case, model.vote(case, case.heard[None])[0], False, 0
        )
        if verdict.status == "decided" and not guard.rank(verdict.label):
            return ""
        if verdict.reason.startswith(("missing", "no_opinion")):
            mute = ", ".join(key for key, sure in surest.items() if not sure)
            problem = f"{mute} can never say '{name}'; give it a way to, or set its 'silence'"
        elif not problem:
            problem = (
                f"even when every source says '{name}' as surely as it can, the decision is "
                f"'{verdict.label}' ({verdict.reason}); lower 'costs' or the 'abstention' "
                "threshold, or raise the 'confidence' of the sources that give no score"
            )
    return f"the robot can never move: {problem}"


def _surest(source: SourceConfig, label: str) -> float:
    """The most that it can give a label, as far as the config shows."""
    flags = [source.label_map.get(flag, ()) for flag in ("true", "false")]
    if label == source.silence or source.score_field:
        return 1.0
    if source.threshold:
        return float(label in source.threshold.labels)
    if any(flags):
        return source.confidence * (label in (*flags[0], *flags[1], source.other))
    unscored = source.field or label == source.empty or "confidence" in source.model_fields_set
    return source.confidence if unscored else 1.0
