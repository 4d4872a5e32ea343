"""The decoder of messages, compiled and as it runs with MPDF_NUMPY_ONLY, in one process."""

import pytest

from mpdf_ros.kernels import DEFINITIONS, cdr
from mpdf_ros.replay.cdr import CdrLayout

CDR = b"\0\1\0\0"
"""The header of a little-endian message."""


class PlainLayout(CdrLayout):
    def decode(self, data):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(cdr, "decode", DEFINITIONS["decode"])
            return super().decode(data)


def both(store, type_name, ros1=False):
    return CdrLayout(store, type_name, ros1), PlainLayout(store, type_name, ros1)
