"""Reading whole numbers, lines and pages."""

from skdigits.reading._reader import NumberReader
from skdigits.reading._reading import Number, Reading

__all__ = ["Number", "NumberReader", "Reading"]
