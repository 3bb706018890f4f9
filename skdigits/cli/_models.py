"""``skdigits models``."""

from argparse import Namespace

from skdigits._parts import classifier_of
from skdigits.catalog import CATALOG, make_model


def run(arguments: Namespace) -> None:
    """List the catalogue, or describe one model."""
    if arguments.name is None:
        for name, entry in CATALOG.items():
            print(f"{name:<19}{entry.description}")
        return
    model = make_model(arguments.name)
    print(model.__repr__(N_CHAR_MAX=10_000))
    network = classifier_of(model)
    if hasattr(network, "summary"):
        layers = network.summary()
        print(f"\n{layers.to_string(index=False)}\n")
        whose = "" if network is model[-1] else " in each member"
        print(f"{layers['parameters'].sum():,} parameters{whose}", end=", ")
    else:
        print(f"\n{(28 * 28 + 1) * 10:,} parameters", end=", ")
    print("for 28x28 images and 10 classes")
