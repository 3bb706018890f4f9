"""``fit`` and ``partial_fit``, as functions from data to a fitted state.

They leave the estimator as it is, and its engine too if they fail.
"""

import math
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace

from numpy.typing import ArrayLike

from skdigits.estimators._fitted import Fitted
from skdigits.estimators._inputs import later_rows
from skdigits.estimators._parameters import check_parameters
from skdigits.estimators._recipe import Recipe
from skdigits.estimators._start import start
from skdigits.training import _callbacks
from skdigits.training._batches import Rows, ShuffledBatches
from skdigits.training._calibration import Calibration, Calibrator, withhold
from skdigits.training._distortion import distortion_for
from skdigits.training._engine import Engine
from skdigits.training._rows import make_rows
from skdigits.training._schedules import Rates

# A trained network goes on at no less than this share of the full learning rate.
_GENTLEST = 0.02
# Batch norm's statistics are measured anew on this many batches.
_SETTLING_STEPS = 20


def auto_epochs(at_60_000: float, n_rows: int) -> int:
    """Return what ``epochs="auto"`` comes to."""
    wanted = at_60_000 * math.sqrt(60_000 / n_rows)
    return max(1, round(min(wanted, max(at_60_000, 40))))


def fit(
    net: Recipe,
    earlier: Fitted | None,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    X_val: ArrayLike | None,
    y_val: ArrayLike | None,
) -> Fitted:
    """Run the whole schedule, from new weights or from ``earlier`` ones."""
    check_parameters(net)
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be passed together.")
    share = _validation_share(net) if X_val is None else 0.0
    fitted, rows, held_out = start(net, earlier, X, y, sample_weight, held_out=share)
    training, validation = rows, None
    if held_out is not None:
        training, validation = rows.take(~held_out), rows.take(held_out)
    elif X_val is not None and y_val is not None:
        given = later_rows(net, fitted, X_val, y_val, "X_val")
        outputs = net._outputs_for(fitted.classes)
        validation = make_rows(*given, outputs, None, net.class_weight)

    batches = _batches(net, fitted, training)
    n_epochs = net.epochs
    if isinstance(n_epochs, str):
        n_epochs = auto_epochs(net.auto_epochs, len(training.Y))
    epochs = range(fitted.n_epochs, fitted.n_epochs + int(n_epochs))
    # In a short fit, batch norm's statistics lag too far to calibrate on the way.
    is_long = len(epochs) * len(batches) > 1.5 * _lag(fitted.engine)
    may_withhold = validation is None and is_long and not net.final_epochs
    if may_withhold and net._calibrates(fitted.engine):
        batches = withhold(batches, epochs)
    peak = _rate(net, fitted.engine, at_peak=net.schedule != "constant")
    if net.learning_rate == "adaptive":
        peak *= _novelty(fitted.engine, training)
    rates = Rates(peak, epochs, len(batches), net.schedule, net.warmup)
    with _safeguard(fitted, earlier):
        is_new = earlier is None and net.start_from is None
        fitted = _train(net, fitted, batches, rates, validation, settle=is_new)
        if net.final_epochs:
            batches = replace(_batches(net, fitted, rows), distort=None)
            final = _constant(
                net.final_learning_rate, fitted, batches, net.final_epochs
            )
            second = _train(net, fitted, batches, final)
            fitted = replace(second, best_epoch=fitted.best_epoch)
    return replace(fitted, annealed=net.schedule != "constant")


def partial_fit(
    net: Recipe,
    earlier: Fitted | None,
    X: ArrayLike,
    y: ArrayLike,
    classes: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> Fitted:
    """Run one epoch at a constant rate."""
    if classes is None and earlier is None and net.start_from is None:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    if net.class_weight == "balanced":
        raise ValueError(
            "class_weight='balanced' needs all labels at once, which partial_fit does "
            "not see. Pass a dict of weights instead."
        )
    check_parameters(net)
    fitted, rows, _ = start(net, earlier, X, y, sample_weight, classes=classes)
    engine, batches = fitted.engine, _batches(net, fitted, rows)
    rate = _rate(net, engine, at_peak=False)
    with _safeguard(fitted, earlier):
        if not (fitted.annealed and net.schedule != "constant"):
            after = _train(net, fitted, batches, _constant(rate, fitted, batches))
            return replace(after, best_epoch=fitted.best_epoch)
        # The full rate would undo what the falling one has gained, as would statistics
        # and a calibration from these few rows.
        share, before = _novelty(engine, rows), engine.get_weights()
        after = _train(net, fitted, batches, _constant(share * rate, fitted, batches))
        weights, kept = engine.get_weights(), (1 - share) ** len(batches)
        for name in engine.momenta:
            weights[name] += kept * (before[name] - weights[name])
        engine.set_weights(weights)
    return replace(fitted, history=after.history)


def _train(
    net: Recipe,
    fitted: Fitted,
    batches: ShuffledBatches,
    rates: Rates,
    validation: Rows | None = None,
    settle: bool = False,
) -> Fitted:
    """Run some epochs under the callbacks that the parameters ask for."""
    engine = fitted.engine
    net._prepare(engine)
    history = {name: list(column) for name, column in fitted.history.items()}
    stopping = _callbacks.EarlyStopping(
        engine.get_weights, engine.set_weights, net.patience
    )
    calibrator = Calibrator(engine.run, batches, validation, net.label_smoothing)
    listed: list[_callbacks.Callback] = [_callbacks.HistoryRecorder(history)]
    if net.early_stopping and validation is not None:
        listed.append(stopping)
    listed.append(
        _callbacks.DivergenceCheck(rates, batches.rows, engine.get_weights, engine.run)
    )
    if net._calibrates(engine):
        listed.append(calibrator)
    with ExitStack() as stack:
        if net.verbose:
            listed.append(stack.enter_context(_callbacks.ProgressBar(rates.n_steps)))
        callbacks = _callbacks.CallbackList(listed)
        engine.learn(batches, rates, callbacks, validation)
    if settle and len(history.get("loss", ())) * len(batches) < _lag(engine):
        _settle_batch_norm(engine, batches)
    callbacks.on_end()
    calibration = calibrator.calibration or Calibration()
    return replace(
        fitted, history=history, calibration=calibration, best_epoch=stopping.best_epoch
    )


def _validation_share(net: Recipe) -> float:
    if net.validation_fraction is None:
        return 0.1 if net.early_stopping else 0.0
    if net.early_stopping and not net.validation_fraction:
        raise ValueError(
            "early_stopping needs validation rows, but validation_fraction is 0. Raise "
            "it, or pass X_val and y_val."
        )
    return net.validation_fraction


def _batches(net: Recipe, fitted: Fitted, rows: Rows) -> ShuffledBatches:
    size, shape = net.batch_size, fitted.layout.image_shape
    if isinstance(size, str):
        size = min(max(len(rows.Y) // 50, 32), net._auto_batch_size)
    if min(size, len(rows.Y)) == 1 and fitted.engine.momenta:
        raise ValueError(
            "Batch normalisation learns nothing from batches of one image. Pass some "
            "tens of rows at a time, or set batch_norm=None."
        )
    distort = None
    if net.augmentation is not None and shape is not None:
        distort = distortion_for(net.augmentation, rows.X, shape)
    return ShuffledBatches(rows, int(size), fitted.engine.config.seed, distort)


def _rate(net: Recipe, engine: Engine, at_peak: bool) -> float:
    if isinstance(net.learning_rate, str):
        return net._auto_rate(engine, at_peak)
    return float(net.learning_rate)


def _constant(
    rate: float, fitted: Fitted, batches: ShuffledBatches, n_epochs: int = 1
) -> Rates:
    epochs = range(fitted.n_epochs, fitted.n_epochs + n_epochs)
    return Rates(float(rate), epochs, len(batches))


def _novelty(engine: Engine, rows: Rows) -> float:
    """Return the share of the rows that the network misreads, or a small least one."""
    X, Y, _ = rows.take(slice(None, None, math.ceil(len(rows.Y) / 1000)))
    wrong = engine.run(X).argmax(axis=1) != Y.argmax(axis=1)
    # One misread row among a handful says little.
    return max(int(wrong.sum()) / (len(wrong) + 50), _GENTLEST)


def _lag(engine: Engine) -> float:
    """Return the steps in which batch norm's running statistics leave their start."""
    return 3 / (1 - max(engine.momenta.values())) if engine.momenta else 0


def _settle_batch_norm(engine: Engine, batches: ShuffledBatches) -> None:
    """After a short fit, measure the running statistics on the final weights alone."""
    before = engine.get_weights(with_state=True)
    plain = ShuffledBatches(batches.rows, batches.size, batches.seed)
    idle = Rates(0.0, range(math.ceil(_SETTLING_STEPS / len(plain))), len(plain))
    engine.learn(plain, idle, _callbacks.Callback())
    after = engine.get_weights()
    for name, momentum in engine.momenta.items():
        left = momentum**idle.n_steps
        before[name] = (after[name] - left * before[name]) / (1 - left)
    engine.set_weights(before)


def _safeguard(fitted: Fitted, earlier: Fitted | None) -> AbstractContextManager[None]:
    in_place = earlier is not None and fitted.engine is earlier.engine
    return fitted.engine.restored_on_error() if in_place else nullcontext()
