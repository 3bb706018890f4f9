"""``skdigits train``."""

import time
from argparse import Namespace

from skdigits._parts import classifier_of
from skdigits.catalog import make_model
from skdigits.cli._inputs import read_data
from skdigits.cli._outputs import Outputs
from skdigits.persistence import save_model
from skdigits.pretrained import load_pretrained


def run(arguments: Namespace) -> None:
    """Train a model and save it."""
    outputs = Outputs(arguments.out)
    fine_tune = arguments.model == "pretrained"
    params = {"random_state": arguments.seed} | dict(arguments.set)
    if fine_tune:
        model = load_pretrained()
        model[-1].set_params(**params)
    else:
        model = make_model(arguments.model, **params)
    data, y = read_data(arguments, "train", outputs)
    network = classifier_of(model)
    # A network's verbose is a progress bar; other classifiers' is a log.
    has_bar = hasattr(network, "summary") and not arguments.quiet
    if has_bar:
        network.set_params(verbose=True)
    started = time.perf_counter()
    model.fit(data.X, y)
    seconds = time.perf_counter() - started
    if has_bar:
        for own in (network, *getattr(model[-1], "estimators_", ())):
            own.set_params(verbose=False)
    save_model(model, arguments.out)
    print(
        f"Trained {arguments.model} on {len(y):,} images from {data.source} in "
        f"{seconds:.1f} s, and saved it to {arguments.out}."
    )
