"""Digits from files and from the web, and Kaggle submissions."""

from skdigits.datasets._mnist import fetch_mnist
from skdigits.datasets._reader import read_digits
from skdigits.datasets._submission import write_submission

__all__ = ["fetch_mnist", "read_digits", "write_submission"]
