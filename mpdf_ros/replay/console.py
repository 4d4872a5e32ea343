"""What the commands show on a terminal. Users' text stays text there."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from rich.console import Console
from rich.text import Text

from mpdf_ros.escaping import printable

Item = TypeVar("Item")


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text, keep="\n"), **options)


@functools.cache  # a warning must share its console with a progress bar, or it garbles it
def plain_console(stderr: bool = False) -> Console:
    """Prints users' text as it is, with neither markup nor control characters obeyed."""
    return _PlainConsole(markup=False, emoji=False, highlight=False, stderr=stderr)


def warn(text: str) -> None:
    plain_console(stderr=True).print(f"warning: {printable(text)}", soft_wrap=True)


def progress(items: Iterable[Item], total: int) -> Iterable[Item]:
    """With a bar, where a person is watching."""
    console = plain_console(stderr=True)
    return _with_bar(items, total, console) if console.is_terminal else items


def _with_bar(items: Iterable[Item], total: int, console: Console) -> Iterator[Item]:
    from rich.progress import Progress

    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total, description="Reading")
