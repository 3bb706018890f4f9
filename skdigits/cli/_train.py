"""``skdigits train``."""

import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from skdigits._parts import classifier_of, in_form_for, steps_of
from skdigits.catalog import make_model
from skdigits.cli import _corrected, _numbers
from skdigits.cli._inputs import found_data, read_labelled
from skdigits.cli._outputs import MODEL, Outputs
from skdigits.datasets._pictures import pages
from skdigits.datasets._sources import File
from skdigits.persistence import save_model
from skdigits.pretrained import load_pretrained

_SHIPPED: dict[str, Any] = {"pretrained": "digits", "numbers": "numbers"}
_USUAL = "scratch_cnn"


def run(arguments: Namespace) -> None:
    """Train a model and save it."""
    outputs, name = Outputs((arguments.out, MODEL)), arguments.model
    with _corrected.corrected_tables(arguments, outputs) as paired:
        if paired:
            return _learn_corrections(paired, arguments)
    with found_data(arguments, "train", outputs) as found:
        is_reader = None if name in (None, "pretrained") else name == "numbers"
        unlabelled = _numbers.is_unlabelled(found, arguments)
        is_reader = True if arguments.pattern and name is None else is_reader
        texts = None if unlabelled else _numbers.texts_of(found, arguments, is_reader)
        name = "numbers" if unlabelled or texts is not None else name or _USUAL
        model = _model(name, arguments)
        if name == "numbers":
            each_page = (page for _, page in pages(found.pictures))
            pictures = each_page if unlabelled else _numbers.pictures_of(found)
            seconds = _fit(model, pictures, texts, arguments.quiet)
            source, count = found.source, model.n_pictures_
        else:
            data, y = read_labelled(found, arguments)
            seconds = _fit(model, in_form_for(model, data.images), y, arguments.quiet)
            source, count = data.source, len(y)
    _save(model, name, count, source, seconds, arguments.out)
    if unlabelled:
        print(f"{source} has no labels, so the reader learnt from its surest readings.")


def _learn_corrections(paired: dict[File, File | None], arguments: Namespace) -> None:
    reader = _model("numbers", arguments)
    pictures, grids = zip(*_corrected.read_corrected(paired), strict=True)
    seconds = _fit(reader, pictures, grids, arguments.quiet)
    _save(reader, "numbers", reader.n_pictures_, arguments.data, seconds, arguments.out)


def _save(
    model: Any, name: str, count: int, source: object, seconds: float, out: Path
) -> None:
    save_model(model, out)
    print(
        f"Trained {name} on {count:,} images from {source} in {seconds:.1f} s, and "
        f"saved it to {out}."
    )


def _model(name: str, arguments: Namespace) -> Any:
    params = {"random_state": arguments.seed} | dict(arguments.set)
    if name in _SHIPPED:
        model = load_pretrained(_SHIPPED[name])
        classifier_of(model).set_params(**params)
    else:
        model = make_model(name, **params)
    return _numbers.with_pattern(model, arguments.pattern)


def _fit(model: BaseEstimator, X: Any, y: Any, quiet: bool) -> float:
    """Fit a model, and return the seconds that it took."""
    network = classifier_of(model)
    # A network's verbose is a progress bar; other classifiers' is a log.
    has_bar = hasattr(network, "epochs") and not quiet
    if has_bar:
        network.set_params(verbose=True)
    started = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - started
    if has_bar:
        for estimator in (network, *getattr(steps_of(model)[-1], "estimators_", ())):
            estimator.set_params(verbose=False)
    return seconds
