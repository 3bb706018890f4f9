"""The NumPy engine. Start reading at ``layers.py``, then ``network.py`` and
``training.py``.
"""

from skdigits.scratch._gradient_check import check_gradient

__all__ = ["check_gradient"]
