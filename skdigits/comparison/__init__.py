"""Comparing, tuning and evaluating models, with honest statistics."""

from skdigits.comparison._compare import Comparison, compare_models
from skdigits.comparison._evaluate import Evaluation, evaluate_predictions
from skdigits.comparison._tune import make_search, rank_candidates

__all__ = [
    "Comparison",
    "Evaluation",
    "compare_models",
    "evaluate_predictions",
    "make_search",
    "rank_candidates",
]
