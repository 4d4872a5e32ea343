"""The C++ files. setup.py runs this too, before the package can be imported."""

import hashlib
from pathlib import Path

SOURCES = sorted(Path(__file__).parent.glob("*.[ch]pp"))


def digest() -> str:
    """It starts with a letter, so that the compiler takes it for one word."""
    return "x" + hashlib.sha256(b"".join(file.read_bytes() for file in SOURCES)).hexdigest()[:16]
