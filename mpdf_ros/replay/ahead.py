"""Letting one stage of a replay run on before the next takes its turn."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")

TURN = 256


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, made many at a time.

    Stages that alternate at each message push one another out of the processor's caches.
    """
    remaining = iter(items)
    while made := list(islice(remaining, TURN)):
        yield from made
