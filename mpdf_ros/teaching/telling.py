"""What `mpdf teach` says of its work."""

from collections.abc import Iterator

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.escaping import printable
from mpdf_ros.teaching.digest import Digest
from mpdf_ros.teaching.teaching import Findings, Verdict


def told(config: Config, digest: Digest, findings: Findings) -> Iterator[str]:
    answers, verdicts = np.asarray(digest.answers), findings.verdicts
    yield (
        f"{answers.sum():,.0f} answers, in {digest.stretches:,} stretches of "
        f"{digest.instants:,} instants."
    )
    if missing := [label for label, count in zip(config.labels, answers, strict=True) if not count]:
        yield printable(f"No answer is {', '.join(missing[:20])}; record and label that too.")
    steps = [f"At least '{label}'? " for label in config.order[1:]] if len(verdicts) > 1 else [""]
    for step, verdict in zip(steps, verdicts, strict=True):
        yield printable(step) + _judged(verdict)
    for place, (name, price) in enumerate(zip(config.sources, config.prices, strict=True)):
        if not (price and (config.is_priced or place in config.on_call)):
            continue
        if (gain := findings.gains.get(place)) is None:
            yield printable(f"The recording has no refinement of {name}; record a collection run.")
        else:
            yield printable(f"Asking {name} adds {100 * gain:.1f} points, at a cost of {price:g}.")


def _judged(verdict: Verdict | None) -> str:
    if verdict is None:
        return "All answers lie on one side, so this keeps the untaught vote."
    gain, error = 100 * (verdict.taught - verdict.untaught), 100 * verdict.error
    figures = (
        f"On stretches that it did not fit: {verdict.untaught:.1%} right untaught, and "
        f"{verdict.taught:.1%} taught. Expect {gain:+.1f} points, give or take {error:.1f}."
    )
    if not verdict.is_used:
        return f"{figures} That is no gain, so the state keeps the untaught vote."
    if gain <= error:
        return f"{figures} So few stretches cannot show a gain; a longer recording would."
    return figures
