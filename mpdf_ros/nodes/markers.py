"""One picture of the arbiter, as a `MarkerArray` for RViz and Foxglove."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from mpdf_ros.adapters.mounts import frame_of
from mpdf_ros.adapters.section import SCAN_KEYS, kind_of
from mpdf_ros.config import Config
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.core.record import Record
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.nodes.outlines import outlines
from mpdf_ros.nodes.recent import Received
from mpdf_ros.objects import FrameDecision

Colour = tuple[float, float, float]
GREEN, AMBER, RED = (0.1, 0.8, 0.3), (1.0, 0.7, 0.1), (1.0, 0.2, 0.2)
BLUE, GREY = (0.3, 0.6, 1.0), (0.6, 0.6, 0.6)
TEXT_M, LINE_M, LEAST_M, LOWEST_M = 0.15, 0.02, 0.2, 1.0
LIFETIME = Duration(sec=1)
"""So the picture goes when the node does."""
MOST_LINES, MOST_OBJECTS = 12, 100
"""To draw more would take the time of a decision."""


class Scene:
    """Markers have no stamp, so a viewer places them with its latest transforms."""

    def __init__(
        self, config: Config, latest: Sequence[Received], frame: FrameDecision | None
    ) -> None:
        """`latest` has the last message of each sensor."""
        self._config, self._latest, self._frame = config, latest, frame
        self._ranks = dict(zip(config.labels, Ranking(config).ranks, strict=True))
        self._ids: Counter[str] = Counter()

    def draw(self, records: list[Record], statuses: Sequence[SourceStatus]) -> MarkerArray:
        """Of many subjects the most troubled comes first, and the opinions are of that one."""
        records = sorted(records, key=_trouble)
        first = records[0] if records else None
        lines = [("decision", *self._verdict(r.decision)) for r in records[:MOST_LINES]]
        if more := len(records[MOST_LINES:]):
            lines.append(("decision", f"and {more} more", GREY))
        markers = [Marker(action=Marker.DELETEALL)]
        for place, status in enumerate(statuses):
            label, text = self._opinion(first, place)
            health = "" if status.state == "ok" else f" [{status.state}]"
            lines.append(("sources", f"{status.name}: {text}{health}", self._colour(label)))
            markers += self._spaces(self._config.sources[status.name], self._colour(label))
        for row, (name, text, colour) in enumerate(reversed(lines)):
            above = 0.0, 0.0, LOWEST_M + 1.3 * TEXT_M * row
            markers.append(self._text(name, self._config.node.marker_frame, above, text, colour))
        markers += self._objects(first.decision if first else None)
        return MarkerArray(markers=markers)

    def _colour(self, label: str | None) -> Colour:
        safe = self._config.safe_label
        if label is None or safe is None:
            return GREY if label is None else BLUE
        return RED if label == safe else AMBER if self._ranks[label] else GREEN

    def _verdict(self, decision: Decision) -> tuple[str, Colour]:
        how = f"{decision.confidence:.0%}" if decision.reason == "vote" else f"({decision.reason})"
        text = f"{decision.subject}{decision.subject and ': '}{decision.label or 'no answer'} {how}"
        return text, self._colour(decision.label)

    def _opinion(self, record: Record | None, source: int) -> tuple[str | None, str]:
        if record is None or not record.case.heard[channel := record.channel_of(source)]:
            return None, "no opinion"
        opinion = record.case.opinions[channel]
        label = self._config.labels[opinion.argmax()]
        conceded = "" if record.voting[channel] else ", conceded"
        return label, f"{label} {opinion.max():.0%}{conceded}"

    def _spaces(self, section: InputConfig, colour: Colour) -> Iterator[Marker]:
        frames = {}
        for received in self._latest:
            kind = kind_of(received.type_name)
            if received.topic in section.all_topics and kind in SCAN_KEYS and not section.field:
                frames[section.scan.frame or frame_of(received.message)] = kind, received.message
        for frame, (kind, message) in frames.items():
            if kind == "range":
                cone = {"sector_deg": float(np.nan_to_num(np.degrees(message.field_of_view)))}
                cone["sector_deg"] = min(max(cone["sector_deg"], 1), 360)
                section = section.model_copy(update={"scan": section.scan.model_copy(update=cone)})
            is_optical = kind == "depth" or (
                kind == "cloud" and ("optical" in frame or section.scan.axes == "body")
            )
            for corners in outlines(section) if frame else ():
                yield self._outline(
                    "space", frame, corners, colour, is_optical > bool(section.scan.frame)
                )

    def _objects(self, decision: Decision | None) -> Iterator[Marker]:
        objects, frame = self._config.objects, self._frame
        if objects and objects.zone and objects.zone.frame:
            corners, colour = (
                np.reshape(objects.zone.polygon, (-1, 2)),
                self._colour(decision.label if decision else None),
            )
            yield self._outline("zone", objects.zone.frame, corners, colour, False)
        if not (objects and frame and frame.pose_frame):
            return
        probable = [
            o for o in frame.objects + frame.off_image if o.confidence >= objects.min_confidence
        ]
        for found, pose in [(o, [*map(float, o.pose)]) for o in probable if o.pose][:MOST_OBJECTS]:
            colour = BLUE if found.status == "decided" else GREY
            box = self._marker("objects", frame.pose_frame, Marker.CUBE, colour, alpha=0.5)
            box.pose = Pose(position=_xyz(Point, pose[:3]), orientation=_xyz(Quaternion, pose[6:]))
            box.scale = _xyz(Vector3, [max(side, LEAST_M) for side in pose[3:6]])
            yield box
            above = pose[0], pose[1], pose[2] + pose[5] / 2 + 2 * TEXT_M
            caption = f"{found.label} {found.id} {found.confidence:.0%}"
            yield self._text("objects", frame.pose_frame, above, caption, colour)

    def _outline(
        self, name: str, frame: str, corners: Floats, colour: Colour, is_optical: bool
    ) -> Marker:
        marker = self._marker(name, frame, Marker.LINE_STRIP, colour)
        ring = [*corners.tolist(), corners[0].tolist()]
        marker.points = [_xyz(Point, (-y, 0, x) if is_optical else (x, y, 0)) for x, y in ring]
        marker.scale.x = LINE_M
        return marker

    def _text(
        self, name: str, frame: str, at: Sequence[float], text: str, colour: Colour
    ) -> Marker:
        marker = self._marker(name, frame, Marker.TEXT_VIEW_FACING, colour)
        marker.pose.position, marker.text, marker.scale.z = _xyz(Point, at), text, TEXT_M
        return marker

    def _marker(self, name: str, frame: str, kind: int, colour: Colour, alpha: float = 1) -> Marker:
        self._ids[name] += 1
        return Marker(
            header=Header(frame_id=frame.lstrip("/")),
            ns=name,
            id=self._ids[name],
            type=kind,
            color=ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=float(alpha)),
            lifetime=LIFETIME,
            frame_locked=True,
        )


def _trouble(record: Record) -> tuple[bool, bool, str]:
    """Abstentions sort first, and then the cases on which the sources differ."""
    case, decision = record.case, record.decision
    agree = len(set(case.opinions[case.heard].argmax(1).tolist())) < 2
    return decision.status != "abstained", agree, decision.subject


def _xyz(kind: Any, values: Sequence[float]) -> Any:
    return kind(**dict(zip("xyzw", map(float, values), strict=False)))
