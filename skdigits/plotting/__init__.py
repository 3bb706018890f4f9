"""Plots in the style of scikit-learn's ``Display`` classes. None calls ``show``.

For a confusion matrix, use :class:`sklearn.metrics.ConfusionMatrixDisplay`.
"""

from skdigits.plotting._data import ClassCountDisplay, PixelValueDisplay
from skdigits.plotting._grids import DigitGridDisplay
from skdigits.plotting._history import HistoryDisplay
from skdigits.plotting._reading import ReadingDisplay
from skdigits.plotting._results import ComparisonDisplay, SearchDisplay, TradeoffDisplay
from skdigits.plotting._table import TableDisplay

__all__ = [
    "ClassCountDisplay",
    "ComparisonDisplay",
    "DigitGridDisplay",
    "HistoryDisplay",
    "PixelValueDisplay",
    "ReadingDisplay",
    "SearchDisplay",
    "TableDisplay",
    "TradeoffDisplay",
]
