from ._loading import read_pages as read_pages
from ._normalizer import BlankPictureWarning as BlankPictureWarning
from ._normalizer import DigitNormalizer as DigitNormalizer
