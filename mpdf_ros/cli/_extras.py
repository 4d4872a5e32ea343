"""The packages that only some commands need."""

from importlib.util import find_spec

from mpdf_ros.errors import InputError


def require_extra(command: str, extra: str, *packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise InputError(
            f"'mpdf {command}' needs {', '.join(missing)}, from the '{extra}' extra; "
            f"in mpdf_ros's folder, run: pip install '.[{extra}]'"
        )
