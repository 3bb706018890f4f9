"""Keras's update rules, each as one of TensorFlow's fused kernels.

Keras spells a rule out in some twenty operations for each variable. Tracing them is
most of the cost of a small fit, and running them much of a dense network's step.
"""

from typing import Any

from skdigits.keras_nets._runtime import keras, tf

EPSILON = 1e-7
_N_SUMS = {"sgd": 1, "rmsprop": 2, "adam": 2}


@keras.saving.register_keras_serializable("skdigits")
class FusedOptimizer(keras.optimizers.Optimizer):
    """Keras's "sgd", "rmsprop" or "adam", chosen by ``name``."""

    def __init__(
        self,
        name: str,
        momentum: float = 0.9,
        learning_rate: float = 0.001,
        **options: Any,
    ) -> None:
        super().__init__(name=name, learning_rate=learning_rate, **options)
        self.momentum = momentum

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"momentum": self.momentum}

    def build(self, variables: Any) -> None:
        if not self.built:
            super().build(variables)
            self.sums = [
                [
                    self.add_variable_from_reference(variable, f"sum_{i}")
                    for i in range(_N_SUMS[self.name])
                ]
                for variable in variables
            ]

    def apply_gradients(self, grads_and_vars: Any) -> None:
        pairs = list(grads_and_vars)
        self.build([variable for _, variable in pairs])
        self.iterations.assign_add(1)
        t = tf.cast(self.iterations, tf.float32)
        lr = tf.convert_to_tensor(self.learning_rate)
        beta1, beta2, epsilon = map(tf.constant, (0.9, 0.999, EPSILON))
        powers = {"beta1_power": beta1**t, "beta2_power": beta2**t}
        for (grad, variable), sums in zip(pairs, self.sums, strict=True):
            if grad is None:
                continue
            shared = {"var": variable.handle, "grad": grad, "lr": lr}
            first, last = sums[0].handle, sums[-1].handle
            if self.name == "sgd":
                tf.raw_ops.ResourceApplyKerasMomentum(
                    accum=first, momentum=self.momentum, **shared
                )
            elif self.name == "rmsprop":
                tf.raw_ops.ResourceApplyRMSProp(
                    ms=first, mom=last, rho=0.9, momentum=0.0, epsilon=epsilon, **shared
                )
            else:
                tf.raw_ops.ResourceApplyAdam(
                    m=first,
                    v=last,
                    beta1=beta1,
                    beta2=beta2,
                    epsilon=epsilon,
                    **powers,
                    **shared,
                )
            if variable.constraint is not None:
                variable.assign(variable.constraint(variable))
