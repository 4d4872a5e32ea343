"""What a person watches: `~/markers` and `~/opinions`. Neither is made while nobody subscribes."""

from visualization_msgs.msg import MarkerArray

from mpdf_msgs.msg import SourceOpinions
from mpdf_ros.core.record import Record
from mpdf_ros.core.subject import MOST_SUBJECTS
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.markers import Scene
from mpdf_ros.nodes.opinions import source_opinions
from mpdf_ros.nodes.subscriptions import Subscriptions
from mpdf_ros.nodes.wiring import Wiring
from mpdf_ros.objects import FrameDecision


class Watching:
    def __init__(self, node: Wiring, driver: Driver, topics: Subscriptions) -> None:
        self._driver, self._topics = driver, topics
        self._markers = node.create_publisher(MarkerArray, "~/markers", 1)
        self._opinions = node.create_publisher(SourceOpinions, "~/opinions", MOST_SUBJECTS)
        self._draws = self._plots = False
        self._records: dict[str, Record] = {}
        """The latest of each subject."""
        self._frame: FrameDecision | None = None
        driver.on(Record, self._note)
        driver.on(FrameDecision, self._note_frame)

    def refresh(self) -> None:
        """Look for subscribers, and draw. The node calls it ten times a second."""
        self._plots = self._opinions.get_subscription_count() > 0
        self._draws = self._markers.get_subscription_count() > 0
        core, now_ns = self._driver.core, self._driver.now_ns()
        self._records = {
            subject: record
            for subject, record in self._records.items()
            if record.decision.decided_ns <= now_ns <= record.decision.valid_until_ns
        }
        if not self._draws:
            self._frame = None
            return
        scene = Scene(core.config, self._topics.latest(), self._frame)
        self._markers.publish(scene.draw(list(self._records.values()), core.status(now_ns)))

    def _note(self, record: Record) -> None:
        if self._draws:
            self._records[record.decision.subject] = record
        if self._plots:
            self._opinions.publish(source_opinions(record, self._driver.core.config))

    def _note_frame(self, frame: FrameDecision) -> None:
        if self._draws:
            self._frame = frame
