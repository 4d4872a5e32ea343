"""The one error that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A mistake in the user's input. The message says what is wrong, where, and what to do."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """An `InputError` from inside starts with `where`, such as a file or a key of the config."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{where}: {error}") from None
