"""Bringing the contents of older model files up to the present format."""

from dataclasses import asdict
from typing import Any

from skdigits.architecture._stacks import stack
from skdigits.training._pixels import PixelStatistics

# What format 1 left unsaid, because it had no such parameters.
_UNSAID = {"padding": "same", "batch_norm": None, "batch_norm_momentum": 0.9}
_ENGINE = ("label_smoothing", "optimizer", "momentum", "loss", "init", "precision")


def network_from_version_1(network: dict[str, Any]) -> None:
    """Replace the settings of format 1 with the list of layers that they stood for."""
    blueprint = network.pop("blueprint")
    settings = _UNSAID | blueprint["settings"]
    shape = (
        blueprint["image_shape"]
        if "filters" in settings
        else (blueprint["n_features"],)
    )
    architecture = stack(settings, shape, blueprint["n_classes"])
    network["input_shape"], network["layers"] = shape, architecture.layers
    network["scaling"], network["seed"] = blueprint["scaling"], blueprint["seed"]
    network["settings"] = {name: settings[name] for name in _ENGINE if name in settings}
    network["calibration"] = 1.0, 0.0


def network_from_version_2(
    network: dict[str, Any], params: dict[str, Any], fitted: dict[str, Any]
) -> None:
    """Fill in what format 2 did not record about the training images and the fit."""
    corners = network["pixel_statistics"].pop("corners", None)
    pixels = PixelStatistics(**network["pixel_statistics"])
    if corners is None:
        is_light = pixels.mean > (pixels.low + pixels.high) / 2
        corners = pixels.high if is_light else pixels.low
    network["pixel_statistics"] = asdict(pixels.on_paper(corners))
    fitted["channels_first_"], fitted["refuses_"] = False, True
    fitted["annealed_"] = params.get("schedule", "linear") != "constant"


def layer_from_version_2(fields: dict[str, Any]) -> None:
    """Make ``bias`` a truth value, where format 2 took any value for one."""
    if "bias" in fields:
        fields["bias"] = bool(fields["bias"])
