"""A list in which each element is about another subject."""

from collections.abc import Callable
from typing import Any

from mpdf_ros.adapters.paths import FieldPath, as_text
from mpdf_ros.adapters.reading import BadMessage, Reading, Signal
from mpdf_ros.core.subject import LONGEST_KEY, MOST_SUBJECTS


class SubjectList:
    def __init__(self, path: str) -> None:
        """Such as `lights[].id`: the list, and then the key within each element."""
        elements, _, key = path.rpartition("[].")
        self._elements, self._key = FieldPath(f"{elements}[]"), FieldPath(key)

    def read(
        self, message: Any, read: Callable[[Any, str], Reading]
    ) -> tuple[dict[str, Reading], list[str]]:
        """What it says of each subject, and what was wrong. One bad element costs only itself."""
        elements = self._elements.values(message)
        readings: dict[str, Reading] = {}
        problems = [f"it lists over {MOST_SUBJECTS} subjects"] * (len(elements) > MOST_SUBJECTS)
        for element in elements[:MOST_SUBJECTS]:
            key = ",".join(map(as_text, self._key.values(element)))
            if not 0 < len(key) <= LONGEST_KEY:
                problems.append(f"a subject's key is empty, or over {LONGEST_KEY} characters")
            elif key in readings:
                problems.append("it names a subject twice, so that one cannot be seen")
                readings[key] = Signal.CANNOT_SEE
            else:
                try:
                    readings[key] = read(element, key)
                except BadMessage as error:
                    problems.append(str(error))
                    readings[key] = Signal.CANNOT_SEE if error.rest is Signal.IGNORE else error.rest
        return {key: said for key, said in readings.items() if said is not Signal.IGNORE}, problems
