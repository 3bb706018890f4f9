"""Rules for parameter values, each able to say what it expects."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A test of a value, with its description. ``a | b`` accepts what either does."""

    expected: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.expected}, or {other.expected}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def _number(kind: type, expected: str, within: Callable[[Any], bool]) -> Rule:
    return Rule(
        expected,
        lambda v: isinstance(v, kind) and not isinstance(v, bool) and within(v),
    )


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    )


COUNT = _number(Integral, "an integer of 1 or more", lambda v: v >= 1)
NATURAL = _number(Integral, "an integer of 0 or more", lambda v: v >= 0)
POSITIVE = _number(Real, "a number above 0", lambda v: 0 < v < math.inf)
NON_NEGATIVE = _number(Real, "a number of 0 or more", lambda v: 0 <= v < math.inf)
FRACTION = _number(Real, "a number in [0, 1)", lambda v: 0 <= v < 1)
SHARE = _number(Real, "a number in [0, 1]", lambda v: 0 <= v <= 1)
BOOLEAN = Rule("True or False", lambda v: isinstance(v, bool | np.bool_))
FUNCTION = Rule("a function", callable)
NONE = Rule("None", lambda v: v is None)


def one_of(*names: str) -> Rule:
    """Accept the given strings."""
    return Rule(
        ", ".join(map(repr, names)), lambda v: isinstance(v, str) and v in names
    )


def object_with(*methods: str) -> Rule:
    """Accept an instance that has the given methods."""
    return Rule(
        f"an object with the methods {' and '.join(methods)}",
        lambda v: not isinstance(v, type) and all(hasattr(v, name) for name in methods),
    )


def sequence_of(rule: Rule, *, at_least: int = 0) -> Rule:
    """Accept a tuple, list or array whose every item passes ``rule``."""
    return Rule(
        f"a {'non-empty ' * bool(at_least)}tuple with each item {rule.expected}",
        lambda v: _is_sequence(v) and len(v) >= at_least and all(map(rule.accepts, v)),
    )


def layerwise(rule: Rule) -> Rule:
    """Accept what :func:`per_layer` can spread over the layers."""
    return rule | sequence_of(rule, at_least=1)


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Return a number or a sequence of numbers as a tuple of Python numbers."""
    return tuple(np.atleast_1d(value).tolist())


def per_layer(value: Any, n_layers: int) -> tuple[Any, ...]:
    """Give each layer a value: the last one repeats, and spare ones go unused.

    >>> per_layer((5, 3), 3)
    (5, 3, 3)
    """
    values = as_tuple(value)
    return (values + values[-1:] * n_layers)[:n_layers]


def check_parameters(owner: object, rules: Mapping[str, Rule]) -> None:
    """Raise a ``ValueError`` for the first attribute that breaks its rule."""
    for name, rule in rules.items():
        value = getattr(owner, name)
        if not rule.accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {type(owner).__name__} must be "
                f"{rule.expected}. Got {value!r} instead."
            )


def draw_seed(random_state: Any) -> int:
    """Draw a seed without touching NumPy's global generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))
