"""From pictures of single digits to rows in MNIST's form."""

from skdigits.preprocessing._loading import read_pages
from skdigits.preprocessing._normalizer import BlankPictureWarning, DigitNormalizer

__all__ = ["BlankPictureWarning", "DigitNormalizer", "read_pages"]
