"""Runs the two looks, each in a thread of its own.

    image → [newest] → small → opinion          request → [newest] → large → refinement
                         └─ keeps the frame, by its stamp ─────────────┘

With no small model, the frames are kept as they come. A language model may stand for the large one.

ONNX Runtime, Pillow and sockets release Python's lock while they work, so neither model holds up
the other or the caller. A job that is still waiting when a newer one comes is dropped: it would be
stale. So each look has at most one job in hand, and one that waits.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from mpdf_ros.adapters.reading import BadMessage
from mpdf_ros.inference import brief
from mpdf_ros.perception.frames import Frame, Frames
from mpdf_ros.perception.looks import BLIND, AnyLook, Looks, Scores

SMOOTHING = 0.1
INTERRUPT_S = 0.05

Publish = Callable[[int, Scores], None]


class Worker:
    """One look, and the newest frame that waits for it."""

    def __init__(
        self, look: AnyLook, done: Callable[[Frame, Scores], None], complain: Callable[[str], None]
    ) -> None:
        self.counts = Counter({"runs": 0, "dropped": 0, "failed": 0})
        self.run_ms = 0.0
        """How long a recent run took, from decoding to scores."""
        self.problem = ""
        """Why the last run failed, if it did."""
        self.look, self._done, self._complain = look, done, complain
        self._waiting: Frame | None = None
        self._open = True
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def offer(self, frame: Frame) -> Frame | None:
        """Returns the frame that this one displaced."""
        with self._changed:
            displaced, self._waiting = self._waiting, frame
            self.counts["dropped"] += displaced is not None
            self._changed.notify()
        return displaced

    def close(self) -> None:
        """End the run in hand. Nothing is published after this returns."""
        with self._changed:
            self._open = False
            self._changed.notify()
        while self._thread.is_alive():  # again and again, since the run may only be starting
            self.look.interrupt()
            self._thread.join(INTERRUPT_S)

    def _work(self) -> None:
        while frame := self._next():
            self._done(frame, self._scores(frame))

    def _next(self) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._open)
            frame, self._waiting = self._waiting, None
            return frame if self._open else None

    def _scores(self, frame: Frame) -> Scores:
        started = time.perf_counter()
        try:
            scores = self.look.at(frame.image)
        except Exception as error:  # a GPU's fault must not end the thread in silence
            self.counts["failed"] += 1
            self.problem = str(error) if isinstance(error, BadMessage) else brief(error)
            if self._open:
                self._complain(self.problem)
            return BLIND
        self.problem = ""
        self.counts["runs"] += 1
        took_ms = 1000 * (time.perf_counter() - started)
        self.run_ms += max(SMOOTHING, 1 / self.counts["runs"]) * (took_ms - self.run_ms)
        return scores


class Pipeline:
    """`see` and `refine` return at once. The callbacks come from any thread."""

    def __init__(
        self,
        looks: Looks,
        frames: int,
        on_opinion: Publish,
        on_refinement: Publish,
        complain: Callable[[str], None],
        tolerance_ns: int = 0,
    ) -> None:
        self._on_opinion, self._on_refinement, self._complain = on_opinion, on_refinement, complain
        self._seen = Frames(frames if looks.refiner else 0, tolerance_ns, self._found)
        self._small = Worker(looks.small, self._opine, complain) if looks.small else None
        self._refiner = Worker(looks.refiner, self._reply, complain) if looks.refiner else None
        named = {"small": self._small, "large" if looks.large else "language_model": self._refiner}
        self.workers = {name: worker for name, worker in named.items() if worker}
        self._missing = "asked to refine an image that is not kept; raise 'perception.frames'"
        if not looks.small:
            self._missing += " or 'perception.tolerance_ms', or check the camera's stamps"

    def see(self, stamp_ns: int, image: Any) -> None:
        if self._small:
            self._small.offer(Frame(stamp_ns, image))
        else:
            self._seen.add(Frame(stamp_ns, image))

    def refine(self, stamp_ns: int) -> None:
        """Every request gets a reply, so that the arbiter never waits for one that cannot come."""
        self._seen.find(stamp_ns)

    def close(self) -> None:
        self._seen.stop_waiting()
        for worker in self.workers.values():
            worker.close()

    def _found(self, stamp_ns: int, image: Any) -> None:
        if image is None or self._refiner is None:
            self._complain(self._missing)
            self._on_refinement(stamp_ns, BLIND)
        elif displaced := self._refiner.offer(Frame(stamp_ns, image)):
            self._on_refinement(displaced.stamp_ns, BLIND)

    def _opine(self, frame: Frame, scores: Scores) -> None:
        self._seen.add(frame)
        self._on_opinion(frame.stamp_ns, scores)

    def _reply(self, frame: Frame, scores: Scores) -> None:
        self._on_refinement(frame.stamp_ns, scores)
