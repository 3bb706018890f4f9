"""Checking a backward pass against finite differences."""

from collections.abc import Sequence

import numpy as np

from skdigits.architecture import Architecture, BatchNorm, Layer
from skdigits.scratch._engine import resolve
from skdigits.scratch.initializers import glorot
from skdigits.scratch.layers import Pass
from skdigits.scratch.losses import LOSSES, Loss
from skdigits.scratch.network import Network

_N_ROWS, _N_CLASSES = 5, 3
_TRIED, _NUDGE, _TOLERANCE = 12, 1e-6, 1e-4


def check_gradient(
    layers: Sequence[Layer],
    input_shape: Sequence[int] = (8,),
    *,
    loss: str | Loss = "cross_entropy",
    random_state: int = 0,
) -> float:
    """Check that backpropagation through some layers gives the true gradient.

    Random weights are nudged both ways, in float64, and the change in the loss is
    compared with their gradient. A layer with weights goes in front, so that the
    derivative which the first of ``layers`` passes back is checked too.

    Parameters
    ----------
    layers : sequence of Layer
        The hidden layers, such as ``[Activation(Swish())]``.
    input_shape : tuple of int, default=(8,)
        ``(n_inputs,)``, or ``(height, width, channels)``.
    loss : str or object, default="cross_entropy"
        The loss, whose ``delta`` is checked as well.
    random_state : int, default=0
        Seed of the data and the weights.

    Returns
    -------
    float
        The largest relative error, which is below 0.0001.

    Raises
    ------
    AssertionError
        If a gradient is wrong. It says where, going back from the loss, that begins.

    Examples
    --------
    >>> from skdigits.architecture import Activation, Convolution, MaxPooling
    >>> from skdigits.scratch import check_gradient
    >>> layers = [Convolution(4), MaxPooling(), Activation("tanh")]
    >>> check_gradient(layers, (6, 6, 2)) < 1e-6
    True
    """
    rng, objective = np.random.default_rng(random_state), resolve(LOSSES, loss)
    hidden = [BatchNorm(name="input"), *layers]
    single = Network(Architecture.of(tuple(input_shape), hidden, _N_CLASSES))
    arrays = single.parameters.astype(float), single.running.astype(float)
    network = Network(single.architecture, *arrays)
    network.initialize(glorot, rng)
    network.parameters += rng.normal(0, 0.1, len(network.parameters))
    x = rng.normal(size=(*input_shape, _N_ROWS))
    Y = rng.dirichlet(np.ones(_N_CLASSES), _N_ROWS)
    gradient = np.full_like(network.parameters, np.nan)

    def forward() -> Pass:
        same_dropout = np.random.default_rng(random_state)
        return network.forward(x, network.steps(gradient, same_dropout))

    def loss_at(i: int, nudge: float) -> float:
        before = network.parameters[i]
        network.parameters[i] += nudge
        value = float(objective.value(forward()[0].T, Y).mean()) + network.penalty()
        network.parameters[i] = before
        return value

    z, backward = forward()
    backward(objective.delta(z.T, Y).T / _N_ROWS)
    network.add_penalty(gradient)
    worst, sound, checked = 0.0, "the loss", "the loss"
    for name in reversed([name for name in network.weights if name in network.spans]):
        span, layer = network.spans[name], network.architecture.weights[name].layer.name
        sound, checked = sound if layer == checked else checked, layer
        tried = rng.permutation(np.arange(span.start, span.stop))[:_TRIED]
        true = np.array([loss_at(i, _NUDGE) - loss_at(i, -_NUDGE) for i in tried]) / (
            2 * _NUDGE
        )
        errors = abs(gradient[tried] - true) / max(abs(true).max(), 1e-4)
        if not errors.max() < _TOLERANCE:
            i = int(errors.argmax())
            raise AssertionError(
                f"The gradient of {name} is wrong: backpropagation gives "
                f"{gradient[tried[i]]:.6g} where nudging the weight gives "
                f"{true[i]:.6g}. The fault lies between that layer and {sound}."
            )
        worst = max(worst, float(errors.max()))
    return worst
