"""Translating a fitted model into an ONNX graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skdigits import architecture
from skdigits._files import StrPath, atomic_write
from skdigits._images import border_weights, channels_last_order, dense_rows
from skdigits._parts import first_step_of, steps_of
from skdigits._version import __version__
from skdigits.architecture._architecture import ImageScaling
from skdigits.architecture._layers import Shape, shapes_through
from skdigits.estimators._base import NetworkClassifier
from skdigits.estimators._refusing import RefusingCNNClassifier
from skdigits.persistence._contents import ESTIMATORS, can_hold
from skdigits.persistence._onnx_metadata import metadata
from skdigits.training._callbacks import Weights

# Old enough for every runtime in use, and new enough for every operation here.
_OPSET, _IR_VERSION = 17, 8


def export_onnx(model: BaseEstimator, path: StrPath) -> None:
    """Write a fitted model as an ONNX file, which runs without Python.

    The graph's input, ``pixels``, takes float32 rows of raw pixels. Its outputs are
    ``label``, as ``predict`` gives it, and ``probabilities``, with a column for each
    class. The metadata lists the ``classes``, and the images' ``image_shape``,
    ``layout``, ``scale`` and ``polarity``. It needs the ``onnx`` extra.

    Parameters
    ----------
    model : estimator
        One of our classifiers or a model of the catalogue; or a Pipeline, search or
        soft vote of those, scalers, ``PCA`` and ``LogisticRegression``.
    path : str or path
        Where to write. An earlier file stays whole until the new one is complete.

    Raises
    ------
    ValueError
        If a part, such as a builder or a layer of your own, has no translation.
    """
    try:
        import onnx
    except ImportError as error:
        raise ImportError(
            "Exporting needs ONNX. Install it: pip install onnx"
        ) from error
    from onnx import TensorProto, helper, numpy_helper

    graph = _Graph()
    output = graph.model("pixels", model)
    labels = _labels(model)
    graph.constants["labels"] = labels
    graph.nodes += [
        ("Gather", ["labels", _choice(graph, output, model)], "label", {}),
        ("Identity", [output], "probabilities", {}),
    ]
    describe, kind = (
        helper.make_tensor_value_info,
        helper.np_dtype_to_tensor_dtype(labels.dtype),
    )
    inputs = [
        describe(
            "pixels", TensorProto.FLOAT, ["rows", first_step_of(model).n_features_in_]
        )
    ]
    outputs = [
        describe("label", kind, ["rows"]),
        describe("probabilities", TensorProto.FLOAT, ["rows", len(model.classes_)]),
    ]
    nodes = [
        helper.make_node(op, ins, [out], **attributes)
        for op, ins, out, attributes in graph.nodes
    ]
    constants = [
        numpy_helper.from_array(a, name) for name, a in graph.constants.items()
    ]
    proto = helper.make_model(
        helper.make_graph(nodes, "skdigits", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="skdigits",
        producer_version=__version__,
    )
    helper.set_model_props(proto, metadata(model))
    onnx.checker.check_model(proto)
    with atomic_write(path) as stream:
        stream.write(proto.SerializeToString())


class _Graph:
    """Collects operations. A value is the name of an operation's output."""

    def __init__(self) -> None:
        self.nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self.constants: dict[str, np.ndarray] = {}
        #: For a network that can refuse, the probability of "none" beside its output.
        self.odds_of_none: dict[str, str] = {}

    def __call__(self, op: str, *inputs: Any, **attributes: Any) -> str:
        names = [
            value if isinstance(value, str) else self._constant(value)
            for value in inputs
        ]
        self.nodes.append((op, names, output := f"{op}_{len(self.nodes)}", attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        # A tuple is a shape.
        self.constants[name] = np.asarray(
            value, np.int64 if isinstance(value, tuple) else np.float32
        )
        return name

    def model(self, x: str, model: BaseEstimator) -> str:
        """Return a model's probabilities."""
        steps = steps_of(model)
        for number, step in enumerate(steps, 1):
            kind, is_last = type(step).__name__, number == len(steps)
            if kind == "DigitNormalizer":
                raise _refusal(kind, "Export model[-1], and give it normalised rows.")
            # A subclass could compute anything.
            translate = (_CLASSIFIERS if is_last else _TRANSFORMERS).get(kind)
            if translate is None or not can_hold(step):
                place = "as the last step" if is_last else "as a step before the last"
                raise _refusal(f"{kind} {place}")
            check_is_fitted(step)
            x = translate(self, x, step)
        return x


def _labels(model: BaseEstimator) -> np.ndarray:
    """Return all that a model can predict, in a type that every runtime has."""
    last, labels = steps_of(model)[-1], np.array(model.classes_.tolist())
    if isinstance(last, RefusingCNNClassifier):
        labels = last._outputs_for(labels)
    return labels.astype(
        {"i": np.int64, "U": object}.get(labels.dtype.kind, labels.dtype)
    )


def _choice(g: _Graph, probabilities: str, model: BaseEstimator) -> str:
    """Return the number of each row's label. A refusal is the last."""
    likeliest = g("ArgMax", probabilities, axis=1, keepdims=0)
    if probabilities not in g.odds_of_none:
        return likeliest
    limit = steps_of(model)[-1]._refusal_limit
    refuses = g("Greater", g("Min", g.odds_of_none[probabilities], 1.0), limit)
    return g("Where", refuses, (len(model.classes_),), likeliest)


def _refusal(what: object, advice: str = "") -> ValueError:
    return ValueError(
        f"Cannot export {what}, which has no translation to ONNX. {advice}".strip()
    )


def _hidden(g: _Graph, x: str, net: NetworkClassifier, stop: int | None = -1) -> str:
    """Return the output of a network's layers before the one at ``stop``."""
    if net._engine.config.settings.get("builder") is not None:
        raise _refusal("a builder's model", "Use model_.export(path, format='onnx').")
    network, weights = net.architecture_, net._engine.get_weights()
    if net.channels_first_ and net.image_shape_:
        x = g("Gather", x, tuple(channels_last_order(net.image_shape_)), axis=1)
    if isinstance(network.scaling, ImageScaling):
        x = _scale_each(g, x, network.scaling)
    else:
        x = g("Add", g("Mul", x, network.scaling[0]), network.scaling[1])
    if len(network.input_shape) == 3:
        x = _channels_first(g, g("Reshape", x, (-1, *network.input_shape)))

    def through(layers: Sequence[architecture.Layer], x: str, shape: Shape) -> str:
        for layer, before in zip(layers, shapes_through(layers, shape), strict=False):
            if type(layer) is architecture.Residual:
                x = g("Add", x, through(layer.inner, x, before))
                continue
            if type(layer) not in _LAYERS:
                raise _refusal(layer)
            w = {r: weights[f"{layer.name}/{r}"] for r in layer.weight_shapes(before)}
            x = _LAYERS[type(layer)](g, x, layer, w, before)
        return x

    return through(network.layers[:stop], x, network.input_shape)


def _network(g: _Graph, x: str, net: NetworkClassifier) -> str:
    x, loss = _hidden(g, x, net, None), net._engine.config.settings.get("loss")
    if hasattr(loss, "logits"):
        raise _refusal(loss)
    if loss == "squared_error":
        x = g("Neg", g("Softplus", g("Neg", x)))
    temperature, bend = net.calibration_
    x = g("Add", x, g("Mul", g("Softmax", x), bend))
    x = g("Softmax", g("Div", x, temperature))
    if net.architecture_.shapes[-1][0] > (n := len(net.classes_)):
        # The last output is "none".
        none = g("MatMul", x, np.eye(n + 1)[n])
        x = g("MatMul", x, np.vstack([np.eye(n), np.full(n, 1 / n)]))
        g.odds_of_none[x] = none
    return x


def _scale_each(g: _Graph, x: str, scaling: ImageScaling) -> str:
    def mean(values: str) -> str:
        return g("ReduceMean", values, axes=[1])

    centred = g("Sub", x, level := mean(x))
    least = g("Add", g("Mul", g("Abs", level), scaling.epsilon), 1e-12)
    z = g("Div", centred, g("Add", g("Sqrt", mean(g("Mul", centred, centred))), least))
    skewness = g("Mul", mean(g("Mul", z, g("Mul", z, z))), scaling.skew_weight)
    border = g("MatMul", z, border_weights(scaling.shape)[:, None])
    return g("Mul", z, g("Sign", g("Sub", skewness, border)))


def _channels_first(g: _Graph, x: str) -> str:
    """Turn our order of axes into ONNX's."""
    return g("Transpose", x, perm=[0, 3, 1, 2])


def _channels_last(g: _Graph, x: str) -> str:
    return g("Transpose", x, perm=[0, 2, 3, 1])


def _layer_norm(g: _Graph, x: str, layer: Any, w: Weights, shape: Shape) -> str:
    x = _channels_last(g, x) if len(shape) == 3 else x
    x = g("LayerNormalization", x, *w.values(), epsilon=layer.epsilon)
    return _channels_first(g, x) if len(shape) == 3 else x


def _pooling(op: str) -> Callable[..., str]:
    return lambda g, x, layer, *_: g(
        op, x, kernel_shape=layer.window, strides=layer.window
    )


def _convolution(g: _Graph, x: str, layer: Any, w: Weights, shape: Shape) -> str:
    (top, bottom), (left, right) = layer.margins(shape)
    kernel, *bias = w.values()
    pads, strides = [top, left, bottom, right], layer.window[1]
    return g("Conv", x, kernel.transpose(3, 2, 0, 1), *bias, pads=pads, strides=strides)


def _activation(g: _Graph, x: str, layer: Any, *_: Any) -> str:
    if not isinstance(layer.function, str):
        raise _refusal(layer)
    if layer.function == "leaky_relu":
        return g("LeakyRelu", x, alpha=layer.leak)
    if layer.function == "gelu":
        return g(
            "Mul", g("Mul", x, 0.5), g("Add", g("Erf", g("Mul", x, 0.5**0.5)), 1.0)
        )
    return g(layer.function.capitalize(), x)


def _flatten(g: _Graph, x: str, _: Any, __: Any, shape: Any) -> str:
    return g("Flatten", _channels_last(g, x)) if len(shape) == 3 else x


_LAYERS: dict[type, Callable[..., str]] = {
    architecture.Dense: lambda g, x, _, w, __: g("Gemm", x, *w.values()),
    architecture.Convolution: _convolution,
    architecture.MaxPooling: _pooling("MaxPool"),
    architecture.AveragePooling: _pooling("AveragePool"),
    architecture.GlobalAveragePooling: lambda g, x, _, __, ___: g(
        "Flatten", g("GlobalAveragePool", x)
    ),
    architecture.LayerNorm: _layer_norm,
    architecture.BatchNorm: lambda g, x, layer, w, _: g(
        "BatchNormalization", x, *w.values(), epsilon=layer.epsilon
    ),
    architecture.Activation: _activation,
    architecture.Dropout: lambda _, x, __, ___, ____: x,
    architecture.Flatten: _flatten,
}


def _min_max(g: _Graph, x: str, scaler: BaseEstimator) -> str:
    x = g("Add", g("Mul", x, scaler.scale_), scaler.min_)
    return g("Clip", x, *scaler.feature_range) if scaler.clip else x


def _standard(g: _Graph, x: str, scaler: BaseEstimator) -> str:
    x = g("Sub", x, scaler.mean_) if scaler.with_mean else x
    return g("Div", x, scaler.scale_) if scaler.with_std else x


def _pca(g: _Graph, x: str, pca: BaseEstimator) -> str:
    matrix = pca.components_.T
    if pca.whiten:
        matrix = matrix / np.sqrt(pca.explained_variance_).clip(min=np.finfo(float).eps)
    return g("MatMul", g("Sub", x, pca.mean_), matrix)


def _logistic(g: _Graph, x: str, model: BaseEstimator) -> str:
    W, b = dense_rows(model.coef_), model.intercept_
    if len(W) == 1:  # Two classes share one logit.
        W, b = np.vstack([0 * W, W]), np.append(0, b)
    return g("Softmax", g("Gemm", x, W.T, b))


def _mean(g: _Graph, x: str, ensemble: BaseEstimator) -> str:
    members, shares = ensemble.estimators_, np.ones(len(ensemble.estimators_))
    if getattr(ensemble, "voting", "soft") != "soft":
        raise _refusal("a hard vote", "Use voting='soft'.")
    if getattr(ensemble, "weights", None) is not None:
        pairs = zip(ensemble.estimators, ensemble.weights, strict=True)
        shares = np.array([share for (_, member), share in pairs if member != "drop"])
    for columns in getattr(ensemble, "estimators_features_", ()):
        if not np.array_equal(columns, range(ensemble.n_features_in_)):
            raise _refusal("an ensemble whose members see different columns")
    if any(len(member.classes_) != len(ensemble.classes_) for member in members):
        raise _refusal("an ensemble whose members know different classes")
    parts = zip(members, shares / shares.sum(), strict=True)
    return g("Sum", *(g("Mul", g.model(x, member), share) for member, share in parts))


_NETWORKS = [name for name, (_, fitted) in ESTIMATORS.items() if "annealed_" in fitted]
_TRANSFORMERS: dict[str, Callable[[_Graph, str, Any], str]] = {
    **dict.fromkeys(_NETWORKS, _hidden),
    "MinMaxScaler": _min_max,
    "StandardScaler": _standard,
    "PCA": _pca,
}
_CLASSIFIERS: dict[str, Callable[[_Graph, str, Any], str]] = {
    **dict.fromkeys(_NETWORKS, _network),
    "LogisticRegression": _logistic,
    **dict.fromkeys(
        ("AveragingClassifier", "BaggingClassifier", "VotingClassifier"), _mean
    ),
}
