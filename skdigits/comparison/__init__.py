"""Comparing, tuning and evaluating models, with honest statistics."""

from skdigits.comparison._compare import compare_models
from skdigits.comparison._evaluate import Evaluation, evaluate_predictions
from skdigits.comparison._summary import Comparison
from skdigits.comparison._tune import make_search, rank_candidates

__all__ = [
    "Comparison",
    "Evaluation",
    "compare_models",
    "evaluate_predictions",
    "make_search",
    "rank_candidates",
]
