"""A list in which each element is about another subject."""

from collections.abc import Callable
from typing import Any

from mpdf_ros.adapters.paths import FieldPath, as_text
from mpdf_ros.adapters.reading import BadMessage, Reading, Signal
from mpdf_ros.core.status import about
from mpdf_ros.core.subject import LONGEST_KEY, MOST_SUBJECTS


class SubjectList:
    def __init__(self, path: str) -> None:
        """Such as `lights[].id`: the list, and then the key within each element."""
        elements, _, key = path.rpartition("[].")
        self._elements, self._key = FieldPath(f"{elements}[]"), FieldPath(key)

    def read(
        self, message: Any, read: Callable[[Any, str], Reading]
    ) -> tuple[dict[str, Reading], list[tuple[str, int]]]:
        """What it says of each subject, and each problem with how many elements have it.

        One bad element costs only itself.
        """
        elements = self._elements.values(message)
        readings: dict[str, Reading] = {}
        problems = []
        for place, element in enumerate(elements[:MOST_SUBJECTS]):
            key = self._key_of(element)
            try:
                if not key:
                    problems.append((f"element {place} of its list has no key", 1))
                elif len(key) > LONGEST_KEY:
                    problems.append((about(key, f"its key has over {LONGEST_KEY} characters"), 1))
                elif key in readings:
                    raise BadMessage("one message names it twice, so it cannot be seen")
                else:
                    readings[key] = read(element, key)
            except BadMessage as error:
                problems.append((about(key, str(error)), 1))
                readings[key] = Signal.CANNOT_SEE if error.rest is Signal.IGNORE else error.rest
        if rest := elements[MOST_SUBJECTS:]:
            problem = f"a message may list {MOST_SUBJECTS}, so it and any after it are left out"
            problems.append((about(self._key_of(rest[0]), problem), len(rest)))
        return {key: said for key, said in readings.items() if said is not Signal.IGNORE}, problems

    def _key_of(self, element: Any) -> str:
        return ",".join(map(as_text, self._key.values(element)))
