"""The one setting that has to be made before anyone imports TensorFlow."""

import os
import platform
import sys
import warnings
from pathlib import Path

# TensorFlow leaves oneDNN off on x86 CPUs without one of these flags, where pooling and
# the first convolution then take several times as long. It decides as it is imported.
_ON_BY_DEFAULT = ("avx512_vnni", "avx512_bf16", "avx_vnni", "amx_tile")
_WANTED = (
    platform.machine() in ("x86_64", "AMD64")
    and "TF_ENABLE_ONEDNN_OPTS" not in os.environ
)
_CAME_LATE = _WANTED and "tensorflow" in sys.modules
if _WANTED:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"


def warn_if_onednn_is_off() -> None:
    """Warn if TensorFlow came before the setting, on a CPU that needs it."""
    info = Path("/proc/cpuinfo")
    flags = set(info.read_text().split()) if _CAME_LATE and info.exists() else set()
    if flags and flags.isdisjoint(_ON_BY_DEFAULT):
        warnings.warn(
            "TensorFlow was imported before skdigits, and so runs without oneDNN, at "
            "about half the speed for CNNs. Import skdigits first, or set "
            "TF_ENABLE_ONEDNN_OPTS=1.",
            stacklevel=2,
        )
