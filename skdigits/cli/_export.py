"""``skdigits export``."""

from argparse import Namespace

from skdigits._parts import takes_pictures
from skdigits.cli._inputs import open_model
from skdigits.cli._outputs import ONNX, Outputs
from skdigits.persistence import export_onnx


def run(arguments: Namespace) -> None:
    """Write a model file as ONNX."""
    Outputs((arguments.out, ONNX)).spare([arguments.model])
    model = open_model(arguments.model)
    rows = "raw pixels"
    if takes_pictures(model):
        model, rows = model[1:], "pixels in MNIST's form, as DigitNormalizer gives them"
    export_onnx(model, arguments.out)
    print(
        f"Wrote {arguments.out}. It takes float32 rows of {model.n_features_in_} "
        f"{rows}."
    )
