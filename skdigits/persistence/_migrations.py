"""Bringing the contents of older model files up to the present format."""

from typing import Any

from skdigits.architecture._stacks import stack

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
