"""Neural networks for handwritten digits, as scikit-learn estimators."""

import lazy_loader

from skdigits import _environment  # noqa: F401
from skdigits._version import __version__ as __version__

# Names load when they are first used, so that the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
