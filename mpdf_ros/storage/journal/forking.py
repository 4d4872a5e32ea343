"""Work on a frozen copy of this process, while the process itself goes on.

Describing a whole arbiter takes most of a second, and a fork a few milliseconds. Python warns of a
fork beside threads, as the copy may find one of their locks held for ever. So the work must stay
clear of DDS, logging and imports, and an alarm ends a copy that hangs all the same.
"""

import gc
import os
import signal
import warnings
from collections.abc import Callable

LIMIT_S = 60


class Forked:
    """Starts `work` in a child process. Both methods raise `OSError` if that fails."""

    def __init__(self, work: Callable[[], bytes]) -> None:
        self._pipe, writing = os.pipe()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                self._child = os.fork()
            if self._child == 0:
                _work_and_exit(work, self._pipe, writing)
        except OSError:
            os.close(self._pipe)
            raise
        finally:
            os.close(writing)

    def result(self) -> bytes:
        """Wait for it, once."""
        with open(self._pipe, "rb") as pipe:
            output = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1])
        if status == 0:
            return output
        cause = signal.strsignal(-status) if status < 0 else output[:200].decode(errors="replace")
        raise OSError(f"the checkpoint failed: {cause}")


def _work_and_exit(work: Callable[[], bytes], reading: int, writing: int) -> None:
    status = 1
    try:
        gc.disable()  # the parent's garbage may own sockets and threads that are not here
        os.close(reading)
        os.nice(10)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(LIMIT_S)
        with open(writing, "wb", closefd=False) as pipe:
            pipe.write(work())
        status = 0
    except Exception as error:
        os.write(writing, str(error).encode())
    finally:
        os._exit(status)
