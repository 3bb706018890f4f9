"""The named update rules, in few of TensorFlow's operations.

Keras spells a rule out in some twenty operations for each variable. Tracing them is
most of the cost of a small fit, and running them much of a dense network's step.
"""

from collections.abc import Collection
from typing import Any

from skdigits.keras_nets._runtime import keras, tf
from skdigits.training._muon import ADAM_SHARE, orthogonalize

EPSILON = 1e-7


def stock_optimizer(name: str, momentum: float) -> Any:
    """Return Keras's own optimiser for a name: what a saved model trains on with."""
    if name == "sgd":
        return keras.optimizers.SGD(momentum=momentum)
    return keras.optimizers.RMSprop() if name == "rmsprop" else keras.optimizers.Adam()


class FusedOptimizer(keras.optimizers.Optimizer):
    """The rule that ``name`` gives, with the variables of Keras's own.

    "muon" leaves to Adam all variables but those in ``hidden_kernels``.
    """

    def __init__(
        self, name: str, momentum: float = 0.9, hidden_kernels: Collection[Any] = ()
    ) -> None:
        super().__init__(name=name, learning_rate=0.001)
        self.momentum = momentum
        self.for_muon = {id(kernel) for kernel in hidden_kernels}

    def _rule(self, variable: keras.Variable) -> str:
        if self.name != "muon":
            return self.name
        return "muon" if id(variable) in self.for_muon else "adam"

    def build(self, variables: Any) -> None:
        if not self.built:
            super().build(variables)
            self.sums = [
                [
                    self.add_variable_from_reference(variable, f"sum_{i}")
                    for i in range(2 if self._rule(variable) == "adam" else 1)
                ]
                for variable in variables
            ]

    def apply_gradients(self, grads_and_vars: Any) -> None:
        pairs = list(grads_and_vars)
        self.build([variable for _, variable in pairs])
        self.iterations.assign_add(1)
        t = tf.cast(self.iterations, tf.float32)
        rate = tf.convert_to_tensor(self.learning_rate)
        beta1, beta2, epsilon = map(tf.constant, (0.9, 0.999, EPSILON))
        adam = {
            "lr": rate * ADAM_SHARE if self.name == "muon" else rate,
            **{"beta1": beta1, "beta2": beta2, "epsilon": epsilon},
            **{"beta1_power": beta1**t, "beta2_power": beta2**t},
        }
        for (g, variable), sums in zip(pairs, self.sums, strict=True):
            if g is None:
                continue
            g, rule = tf.convert_to_tensor(g), self._rule(variable)
            w, v = variable.value, sums[-1].value
            if rule == "adam":
                m = sums[0].handle
                tf.raw_ops.ResourceApplyAdam(
                    var=w.handle, m=m, v=v.handle, grad=g, **adam
                )
            elif rule == "sgd":
                tf.raw_ops.ResourceApplyKerasMomentum(
                    var=w.handle,
                    accum=v.handle,
                    lr=rate,
                    grad=g,
                    momentum=self.momentum,
                )
            elif rule == "rmsprop":
                mean_square = v.assign(0.9 * v + 0.1 * g * g)
                w.assign_sub(rate * g * tf.math.rsqrt(mean_square + epsilon))
            else:
                ahead = g + v.assign(self.momentum * (v + g))
                matrix = tf.reshape(ahead, (-1, g.shape[-1]))
                w.assign_sub(tf.reshape(orthogonalize(matrix, rate, _Ops), g.shape))
            if variable.constraint is not None:
                variable.assign(variable.constraint(variable))


class _Ops:
    """What ``orthogonalize`` asks of an array library."""

    transpose, sqrt, sum, eye = tf.transpose, tf.sqrt, tf.reduce_sum, tf.eye
