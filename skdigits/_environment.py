"""The one setting that has to be made before anyone imports TensorFlow."""

import os
import platform
import sys

# TensorFlow leaves oneDNN off on many x86 CPUs, where pooling and the first convolution
# then take several times as long. It decides once, as it is imported.
_WANTED = (
    platform.machine() in ("x86_64", "AMD64")
    and "TF_ENABLE_ONEDNN_OPTS" not in os.environ
)
ONEDNN_CAME_LATE = _WANTED and "tensorflow" in sys.modules
if _WANTED:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
