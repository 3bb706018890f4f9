from ._normalizer import BlankPictureWarning as BlankPictureWarning
from ._normalizer import DigitNormalizer as DigitNormalizer
from ._normalizer import read_pages as read_pages
