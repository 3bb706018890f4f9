"""Muon for convolutions too. Keras's own leaves all but dense kernels to Adam."""

import re
from typing import Any

from skdigits.keras_nets._runtime import keras
from skdigits.training._muon import ADAM_SHARE, orthogonalize


class Muon(keras.optimizers.Muon):
    """Takes the NumPy engine's step on the hidden kernels, and Adam's on the rest.

    It has the settings and the variables of Keras's class, and is saved under that
    name. So a ``.keras`` file loads, and trains on, without skdigits.
    """

    __module__ = "keras.optimizers"

    @classmethod
    def with_momentum(cls, momentum: float) -> "Muon":
        plain = {"weight_decay": None, "adam_weight_decay": None, "rms_rate": None}
        return cls(momentum=momentum, adam_lr_ratio=ADAM_SHARE, ns_steps=3, **plain)

    def build(self, variables: list[keras.Variable]) -> None:
        is_kernel = [v.name == "kernel" and v.ndim > 1 for v in variables]
        hidden = [i for i in range(len(variables)) if is_kernel[i]][:-1]
        self.exclude_embeddings = False
        self.exclude_layers = [
            "(^|/)" + re.escape("/".join(v.path.split("/")[-2:])) + "$"
            for i, v in enumerate(variables)
            if i not in hidden and v.ndim == 2
        ]
        # A back end hands update_step either the variable or the value inside it.
        self.hidden = {
            id(kernel): i
            for i in hidden
            for kernel in (variables[i], variables[i].value)
        }
        super().build(variables)

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if (i := self.hidden.get(id(variable))) is None:
            super().update_step(gradient, variable, learning_rate)
            return
        ops = keras.ops
        velocity = self.momentum * ops.convert_to_tensor(self.momentums[i]) + gradient
        self.assign(self.momentums[i], velocity)
        if self.adam_velocities[i] is not None:
            # This keeps the steps small with which Keras's class would go on.
            self.assign(self.adam_velocities[i], velocity * velocity)
        ahead = ops.reshape(
            gradient + self.momentum * velocity, (-1, variable.shape[-1])
        )
        step = orthogonalize(ahead, ops.convert_to_tensor(learning_rate), ops)
        self.assign_sub(variable, ops.reshape(step, tuple(variable.shape)))
