"""The estimator from pictures to text."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdigits import _rules
from skdigits._rules import draw_seed
from skdigits.reading import _lines, _teaching, _tuning
from skdigits.reading._cell_texts import read_cells
from skdigits.reading._decoding import Decoder
from skdigits.reading._examples import examples_in, read_example
from skdigits.reading._inputs import for_each_picture
from skdigits.reading._loading import PAGE_AREA, Picture
from skdigits.reading._patterns import Pattern
from skdigits.reading._reading import Reading, read_picture
from skdigits.reading._table import Table
from skdigits.reading._texts import all_texts, are_right
from skdigits.scratch._shipped import with_weights
from skdigits.scratch.network import Network


def _is_pattern(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, str)
    return all(
        (column is None or (isinstance(column, Integral) and int(column) >= 0))
        and isinstance(rule, str)
        for column, rule in value.items()
    )


_RULES = {
    "pattern": _rules.Rule(
        "a string, a dict of columns from 0 and strings", _is_pattern
    )
    | _rules.NONE,
    "epochs": _rules.COUNT,
    "learning_rate": _rules.POSITIVE | _rules.one_of("auto"),
    "digits_only": _rules.BOOLEAN,
    "warm_start": _rules.BOOLEAN,
}
# "auto" is this rate from this many lines on. Fewer get gentler steps, and forget less.
_RATE, _ENOUGH_LINES = 0.01, 1000
# Generated pictures are harder than real ones, which leaves the network too unsure.
# Fine-tuning learns its pictures by heart, and self-teaching its own mistakes too.
_SHIPPED_TEMPERATURE, _TUNED_TEMPERATURE, _TAUGHT_TEMPERATURE = 0.9, 1.3, 1.9


@dataclass(eq=False, repr=False, kw_only=True)
class NumberReader(BaseEstimator):
    """Read the handwritten numbers in pictures, from one cell to a whole page.

    ``skdigits.load_pretrained("numbers")`` returns one that is ready to read. ``fit``
    fine-tunes the shipped network, so a clone starts from the shipped weights too.

    Parameters
    ----------
    pattern : str or dict, default=None
        A regular expression for a number, such as ``r"\\d+\\.\\d"``. The reading is
        the likeliest text that fits. Where the picture says otherwise, it is doubtful.
        A dict gives one for each of a table's columns, from 0, and under ``None`` for
        all other numbers.
    epochs : int, default=40
        Passes over the pictures in ``fit``. Self-teaching shares them among its rounds.
    learning_rate : float or "auto", default="auto"
        Muon's step size, at its peak. "auto" is 0.01, and less for under 1,000 lines.
    digits_only : bool, default=False
        Make ``score`` pass over points, commas, dashes and spaces, for labels that
        leave them out.
    warm_start : bool, default=False
        Make ``fit`` continue from the present weights, and not from the shipped ones.
    random_state : int, RandomState or Generator, default=None
        Seed of the shuffling and the distortions.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    layers_ : tuple of Layer
        The network that reads a line.
    weights_ : dict of ndarray
        Its weights.
    temperature_ : float
        What its outputs are divided by, so that the confidence is calibrated.
    n_pictures_ : int
        The number of pictures that the last ``fit`` learnt from.
    history_ : dict of lists
        The median ``loss`` of each epoch of the last ``fit``.

    Examples
    --------
    >>> from PIL import Image, ImageDraw
    >>> from skdigits import load_pretrained
    >>> page = Image.new("RGB", (300, 160), "ivory")
    >>> for x in (70, 150):
    ...     ImageDraw.Draw(page).line([(x, 40), (x + 50, 40), (x + 15, 120)], "navy", 3)
    >>> load_pretrained("numbers").predict([page]).tolist()
    ['77']
    """

    pattern: str | dict[int | None, str] | None = None
    epochs: int = 40
    learning_rate: float | str = "auto"
    digits_only: bool = False
    warm_start: bool = False
    random_state: Any = None
    verbose: bool = False

    _takes_pictures = True

    @classmethod
    def _shipped(cls) -> Self:
        network = _lines.shipped_network()
        return cls()._keep(
            with_weights(network.architecture, network.weights),
            _SHIPPED_TEMPERATURE,
            [],
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fine-tune the network that reads a line. If that fails, nothing changes.

        Parameters
        ----------
        X : sequence of paths, bytes, file objects, Pillow images or arrays
            Pictures of any sizes.
        y : array-like of shape (n_pictures,), default=None
            The text of each, as :meth:`predict` would give it. No boxes are needed.
            For a picture of a table, it is a DataFrame like ``Table.text``, or a list
            of them. Where it is ``None``, or without ``y``, the reader learns from its
            own surest readings.

        Returns
        -------
        self
        """
        resume = self.warm_start and hasattr(self, "weights_")
        start = self._network() if resume else _lines.shipped_network()
        network = _lines.with_all_symbols(start)
        decoder, before = self._decoder(network, 1.0), network.parameters.copy()
        read = partial(read_example, decoder)
        found = for_each_picture(partial(examples_in, decoder), X, PAGE_AREA)
        labelled, unlabelled = _teaching.sort_out(found, y, read)
        rng, losses = np.random.default_rng(draw_seed(self.random_state)), []
        rounds = _teaching.ROUNDS if unlabelled else (0.0,)
        for share in rounds:
            pairs = labelled + _teaching.surest(unlabelled, share, read)
            if not pairs:
                raise ValueError("No picture shows a number to learn from.")
            epochs = math.ceil(self.epochs / len(rounds))
            rate, seed = self._rate(len(pairs)), draw_seed(rng)
            losses += _tuning.tune(network, pairs, epochs, rate, seed, self.verbose)
        changed = _tuning.pull_back(network, before, pairs)
        is_taught = len(unlabelled) > len(labelled)
        temperature = _TAUGHT_TEMPERATURE if is_taught else _TUNED_TEMPERATURE
        used = {id(example) for example, _ in pairs}
        self.n_pictures_ = sum(
            any(id(example) in used for example in (*rows, *cells.values()))
            for rows, _, cells in found
        )
        return self._keep(network, temperature * math.sqrt(changed), losses)

    def read(self, X: Any) -> list[Reading]:
        """Read each picture, with each number's box and confidence.

        Parameters
        ----------
        X : sequence of paths, bytes, file objects, Pillow images or arrays
            Pictures of any sizes.

        Returns
        -------
        list of Reading
        """
        return for_each_picture(self._read_one(), X, PAGE_AREA)

    def read_tables(self, X: Any) -> list[list[Table]]:
        """Find the tables in each picture, and read their cells.

        Parameters
        ----------
        X : sequence of paths, bytes, file objects, Pillow images or arrays
            Pictures of any sizes, each with up to 10,000 cells.

        Returns
        -------
        list of lists of Table
            Each picture's tables, from the top down. A picture may have none.
        """
        found = for_each_picture(
            partial(read_cells, self._fitted_decoder()), X, PAGE_AREA
        )
        return [[Table._of(cells) for cells in tables] for tables in found]

    def predict(self, X: Any) -> np.ndarray:
        """Return the text of each picture.

        Parameters
        ----------
        X : sequence of paths, bytes, file objects, Pillow images or arrays
            Pictures of any sizes.

        Returns
        -------
        ndarray of str objects, of shape (n_pictures,)
            A space between numbers, a newline between lines, and "" for a blank.
        """
        return np.array([reading.text for reading in self.read(X)], dtype=object)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of pictures that are read right as a whole.

        Every mark counts, unless ``digits_only`` is set. Point and comma count alike.

        Parameters
        ----------
        X : sequence of paths, bytes, file objects, Pillow images or arrays
            Pictures of any sizes.
        y : array-like of shape (n_pictures,)
            Their texts.
        sample_weight : array-like of shape (n_pictures,), default=None
            Relative weight of each picture.

        Returns
        -------
        float
        """
        right = are_right(all_texts(y), self.predict(X), self.digits_only)
        return float(np.average(right, weights=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags

    def _keep(self, network: Network, temperature: float, losses: list[float]) -> Self:
        self.layers_, self.weights_ = network.architecture.layers, network.weights
        self.temperature_, self.history_ = temperature, {"loss": losses}
        return self

    def _read_one(self) -> Callable[[Picture], Reading]:
        """Return a function that a worker can run without scikit-learn."""
        return partial(read_picture, self._fitted_decoder())

    def _fitted_decoder(self) -> Decoder:
        check_is_fitted(self, msg=_NOT_FITTED)
        return self._decoder(self._network(), self.temperature_)

    def _decoder(self, network: Network, temperature: float) -> Decoder:
        _rules.check_parameters(self, _RULES)
        given = self.pattern if isinstance(self.pattern, dict) else {None: self.pattern}
        patterns = {
            key: Pattern(rule) for key, rule in given.items() if rule is not None
        }
        return Decoder(network, temperature, patterns)

    def _rate(self, n_lines: int) -> float:
        if isinstance(self.learning_rate, str):
            return _RATE * math.sqrt(min(n_lines / _ENOUGH_LINES, 1))
        return self.learning_rate

    def _network(self) -> Network:
        return with_weights(_lines.architecture(self.layers_), self.weights_)


_NOT_FITTED = (
    'This %(name)s is not fitted. Call fit, or use load_pretrained("numbers").'
)
