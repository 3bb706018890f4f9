"""Reading whole numbers, pages and tables."""

import lazy_loader

# Names load when they are first used, so that a worker needs no scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
