"""From the signs of failure to a verdict on each source."""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Learned, passing, prefixed
from mpdf_ros.core.model.constants import (
    BROKEN,
    DISPUTED,
    DOUBTFUL,
    FAILING_SUSPICION,
    GROSS,
    HIGHEST_STANDING,
    LEAST_LINK,
    LOWEST_STANDING,
    PROVEN,
    REDUNDANT,
    SUSPECT_BY_PEERS,
    VAGUENESS_BANDS,
    VAGUER,
    WIDE_DISPUTE,
)
from mpdf_ros.core.model.health.agreement import Agreement
from mpdf_ros.core.model.health.blame import Dispute
from mpdf_ros.core.model.health.echoes import Echoes
from mpdf_ros.core.model.health.habits import Habit
from mpdf_ros.core.model.health.repeats import Copies, Freezes
from mpdf_ros.core.model.window import Window
from mpdf_ros.core.ranking import Ranking

_Graded = tuple[Floats, int, Flags]


@dataclass(frozen=True)
class Health:
    state: str = "ok"
    """`ok`, `frozen`, `copy`, `lagging`, `noisy`, `wrong` or `changed`."""
    reason: str = ""


class Monitor:
    def __init__(self, config: Config, in_sequence: bool) -> None:
        """A lag means something only where the cases are `in_sequence`, on one subject."""
        self._in_sequence = in_sequence
        count, labels = len(config.sources), len(config.labels)
        self.sound = np.ones(count, bool)
        """(N,) Neither failing, frozen nor a copy."""
        self.suspicion = np.zeros(count)
        self._names = tuple(config.sources)
        self._label_count = labels
        self._warns = np.array(Ranking(config).ranks) > 0
        """(C,) Which labels are warnings."""
        self._one_sided = np.array([[source.one_sided] for source in config.sources.values()])
        self._others = ~np.eye(count, dtype=bool)
        self._peers = Agreement(count, count, labels)
        self._outcomes = Agreement(count, 1, labels)
        self._labels = Habit(count, labels)
        self._confidence = Habit(count, len(VAGUENESS_BANDS) + 1)
        self._bands = np.array(VAGUENESS_BANDS)
        self._freezes = Freezes(count, labels)
        self._copies = Copies(count, labels)
        self._echoes = Echoes(count)
        self._odds = np.zeros(count)
        self._failing = np.zeros(count, bool)
        self._disputed_on = np.zeros((count, labels), bool)
        """The labels that the sources have named together since each fell out with them."""

    @property
    def standing(self) -> Floats:
        """(N,) A weight around 1, by how well each source has long agreed with the others."""
        links = (self._peers.links * self._others).mean(1) + LEAST_LINK
        standing: Floats = np.sqrt(links / links.mean()).clip(LOWEST_STANDING, HIGHEST_STANDING)
        return standing

    def unmuted(self, opinions: Floats, masks: Flags) -> Flags:
        """The (..., M, 2N) masks without frozen opinions, or copies of one that votes.

        A warning is never dropped for being frozen, and neither is the last opinion.
        """
        if all(self.sound.tolist()):
            return masks
        count = len(self._names)
        first, kept = opinions[..., None, :count, :], masks.copy()
        kept[..., :count] &= ~self._freezes.stuck(first) | self._warns[first.argmax(-1)]
        for copy, original in self._copies.originals.items():
            same = (first[..., copy, :] == first[..., original, :]).all(-1)
            kept[..., copy] &= ~(same & kept[..., original])
        return np.where(kept.any(-1, keepdims=True), kept, masks)

    def observe(self, window: Window, graded: list[_Graded], persistence: float) -> None:
        """Of the `graded` (2N, C) opinions, only the first ones count."""
        pace = 1 - REDUNDANT * persistence
        self._watch_habits(window, pace)
        self._copies.observe(window, self._confidence.fit)
        self._check_against_peers(window, pace)
        # One that keeps naming the same label is right by chance often enough to pass that test.
        if pace * max(self._labels.changed.tolist()) > GROSS / 2:
            changed = pace * self._labels.changed
            alone = changed > (changed * self._others).max(1) + GROSS / 2
            self._peers.accuse(alone & ~self._warns[self._labels.favourites()])
        if graded:
            # The truth never wavers, so a stay on a source's weak label is more redundant still.
            self._check_against_outcomes(graded, pace**2)
        for agreement in (self._peers, self._outcomes):
            agreement.age(len(window.labels))
        self._disputed_on[:, window.opinions.sum((0, 1)).argmax()] = True
        self._judge(persistence)

    def health(self) -> tuple[Health, ...]:
        return tuple(self._diagnose(source) for source in range(len(self._names)))

    def arrays(self) -> dict[str, Learned]:
        return {
            **prefixed("peers", self._peers.arrays("source")),
            **prefixed("outcomes", self._outcomes.arrays("other")),
            **prefixed("labels", self._labels.arrays("label")),
            **prefixed("confidence", self._confidence.arrays("other")),
            **prefixed("freezes", self._freezes.arrays()),
            **prefixed("copies", self._copies.arrays()),
            **prefixed("echoes", self._echoes.arrays()),
            **passing(sound=self.sound, suspicion=self.suspicion),
            **passing(odds=self._odds, failing=self._failing, disputed_on=self._disputed_on),
        }

    def _watch_habits(self, window: Window, pace: float) -> None:
        others = window.said_by_others(self.sound)
        self._freezes.observe(window, others)
        self._echoes.observe(window, others)
        # While there is a dispute no habits form, so that who changed stays on record.
        settled = self.sound & (self._odds[self.sound].max(initial=0) < DISPUTED)
        bands = self._bands.searchsorted(_vagueness(window.opinions))
        self._labels.observe(window.labels, window.fresh, settled, pace)
        self._confidence.observe(bands, window.fresh, settled, pace)

    def _check_against_peers(self, window: Window, pace: float) -> None:
        labels = window.labels
        warns = self._warns[labels]
        compared = window.fresh[..., None] & window.heard[:, None] & self._others
        # A lone warning may be right, and a one-sided source is expected to miss some.
        excused = warns[..., None] | (self._one_sided & warns[:, None])
        frequencies, usual = self._labels.frequency(labels), self.sound[:, None] & self.sound
        self._peers.observe(labels, frequencies, window.opinions, compared, excused, usual, pace)

    def _check_against_outcomes(self, graded: list[_Graded], pace: float) -> None:
        opinions, truths, fresh = map(np.array, zip(*graded, strict=True))
        count = len(self._names)
        labels, truths = opinions[:, :count].argmax(2), truths[:, None, None]
        certain = (truths == np.arange(self._label_count)).astype(np.float64)
        compared, excused = fresh[:, :count, None], self._one_sided & self._warns[truths]
        frequencies, usual = self._labels.frequency(labels), self.sound[:, None]
        self._outcomes.observe(labels, frequencies, certain, compared, excused, usual, pace)

    def _judge(self, persistence: float) -> None:
        self._odds[:] = self._add_up()
        self._failing &= self._odds > 0
        self._disputed_on[self._odds < DISPUTED] = False
        if any(self._failing.tolist()) or max(self._odds.tolist()) >= DISPUTED:
            self._settle(self._outcomes.broken[:, 0], persistence)
        self.sound[:] = ~(self._failing | self._freezes.frozen)
        for copy in self._copies.originals:
            self.sound[copy] = False
        self.suspicion[:] = self._suspect()

    def _add_up(self) -> Floats:
        """The log odds of each source's failure, by its sound peers and by outcomes."""
        witnesses = self._others & self.sound
        by_peers = (self._peers.broken * witnesses).sum(1) / np.maximum(witnesses.sum(1), 1)
        return np.asarray(by_peers + self._outcomes.broken[:, 0])

    def _suspect(self) -> Floats:
        shades, by_outcomes = 0.5 * _sigmoid(self._odds - DOUBTFUL), self._outcomes.broken[:, 0]
        # Short of a verdict, only what outcomes say of a source makes it much of a suspect.
        most = SUSPECT_BY_PEERS + (0.5 - SUSPECT_BY_PEERS) * _sigmoid(2 * by_outcomes - BROKEN)
        doubts = np.minimum(shades, most) * self.sound
        return np.where(self._failing, np.maximum(0.5 + shades, FAILING_SUSPICION), doubts)

    def _settle(self, by_outcomes: Floats, persistence: float) -> None:
        """Clear those who were wronged, and blame one more at most: it was a witness until now."""
        changes = self._labels.changed, self._confidence.changed
        dispute = Dispute(
            self._peers.broken, self._peers.links, *changes, self.sound, self._failing
        )
        for source in np.flatnonzero(self._failing & (by_outcomes < DOUBTFUL)).tolist():
            self._failing[source] = not dispute.clears(source)
        suspects = np.flatnonzero(self.sound & (self._odds >= DISPUTED)).tolist()
        for source in sorted(suspects, key=lambda source: -self._odds[source]):
            lagging = self._echoes.lag(source, suspected=True) > 0
            # A long stay on a source's weak label looks just like its failure.
            needed = min(1 + round(WIDE_DISPUTE * persistence), self._label_count)
            is_wide = self._disputed_on[source].sum() >= needed
            by_peers = is_wide and dispute.blames(source, self._odds[source], lagging)
            if by_outcomes[source] > PROVEN or by_peers:
                self._failing[source] = True
                return

    def _diagnose(self, source: int) -> Health:
        if self._freezes.frozen[source]:
            return Health("frozen", "it repeats one opinion exactly, and the others contradict it")
        if (original := self._copies.originals.get(source)) is not None:
            return Health("copy", f"its opinions are identical to those of {self._names[original]}")
        if lag := self._in_sequence and self._echoes.lag(source, bool(self._failing[source])):
            return Health("lagging", f"it agrees with what the others said {lag} instants earlier")
        if not self._failing[source]:
            return Health()
        witness = "the outcomes" if self._outcomes.broken[source, 0] > DOUBTFUL else "the others"
        if self._confidence.drift(source) > VAGUER:
            return Health("noisy", f"it has grown vague, and no longer agrees with {witness}")
        return Health("wrong", f"it is as sure as ever, but no longer agrees with {witness}")


def _vagueness(opinions: Floats) -> Floats:
    """0 for a certain opinion, 1 for a flat one. It sees the tail, which tells models apart."""
    vagueness: Floats = (np.sqrt(opinions).sum(-1) - 1) / (np.sqrt(opinions.shape[-1]) - 1)
    return vagueness


def _sigmoid(odds: Floats) -> Floats:
    chance: Floats = 0.5 + 0.5 * np.tanh(odds / 2)
    return chance
