"""Peak growth of resident memory, as Linux counts it, so that C and C++ allocations show."""

import ctypes
import gc
import re
from pathlib import Path

_PROCESS = Path("/proc/self")


class PeakMemory:
    """Measures from its construction. Where the kernel does not tell, `growth` is None."""

    def __init__(self) -> None:
        gc.collect()
        try:
            # Without this, a call could reuse freed pages that are still resident.
            ctypes.CDLL(None).malloc_trim(0)
            (_PROCESS / "clear_refs").write_text("5")  # resets the high-water mark
            self._start: int | None = _anonymous("VmRSS")
        except AttributeError, OSError:
            self._start = None

    def growth(self) -> int | None:
        return None if self._start is None else max(_anonymous("VmHWM") - self._start, 0)


def _anonymous(field: str) -> int:
    """Bytes, without the pages of shared libraries, which a forked process maps again."""
    kilobytes = dict(re.findall(r"(\w+):\s+(\d+) kB", (_PROCESS / "status").read_text()))
    return 1024 * (int(kilobytes[field]) - int(kilobytes["RssFile"]))
