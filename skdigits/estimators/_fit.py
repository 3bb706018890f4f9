"""One call of ``fit`` or ``partial_fit``: from checked rows to stages of training."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from skdigits._images import ImageShape, resolve_image_shape
from skdigits._rules import draw_seed
from skdigits.architecture import BatchNorm
from skdigits.estimators._inputs import first_rows, later_rows
from skdigits.estimators._parameters import check_parameters
from skdigits.training import _observers
from skdigits.training._calibration import Calibration, Calibrator, withhold
from skdigits.training._distortion import check_is_image, distortion_for
from skdigits.training._pixels import PixelStatistics
from skdigits.training._rows import Rows, make_rows, validation_mask
from skdigits.training._schedules import Schedule
from skdigits.training._stage import Stage

if TYPE_CHECKING:
    from skdigits.estimators._base import NetworkClassifier

_INHERITED = (
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "image_shape_",
    "pixel_statistics_",
    "_engine",
)

# Statistics that need more steps than this to move are meant to stay (fine-tuning).
_NEVER_SETTLES = 1000


def auto_epochs(at_60_000: float, n_rows: int) -> int:
    """Return what ``epochs="auto"`` comes to."""
    wanted = at_60_000 * math.sqrt(60_000 / n_rows)
    return max(1, round(min(wanted, max(at_60_000, 40))))


class Fit:
    """Sets a classifier's fitted attributes. With ``resume``, it builds on them."""

    def __init__(self, net: "NetworkClassifier", resume: bool) -> None:
        self.net, self.resume = net, resume
        #: Whether there are weights to start from: the network's own, or another's.
        self.continues = resume or net.start_from is not None

    def run(self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any) -> None:
        """Do what ``fit`` does."""
        net = self.net
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be passed together.")
        with self._all_or_nothing():
            rows = self._prepare(X, y, sample_weight)
            training, validation = (
                (rows, None) if X_val is not None else self._split(rows)
            )
            self._set_up_engine(training)
            if X_val is not None:
                X_val, y_val = later_rows(net, X_val, y_val, "X_val")
                validation = make_rows(
                    X_val, y_val, self._outputs, None, net.class_weight
                )
            stage = self._plan(training, net.epochs, net.schedule)
            is_long = (
                len(stage.epochs) * stage.n_batches(training) > 1.5 * self._settling
            )
            if (
                validation is None
                and net._is_calibrated
                and is_long
                and not net.final_epochs
            ):
                stage = withhold(stage, training)
            net.best_epoch_ = self._train(stage, training, validation, settle=True)
            if net.final_epochs:
                final = self._plan(rows, net.final_epochs, "constant")
                rate = float(net.final_learning_rate)
                self._train(
                    replace(final, learning_rate=rate, distort=None), rows, None
                )

    def run_one_epoch(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> None:
        """Do what ``partial_fit`` does."""
        if classes is None and not self.continues:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if self.net.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all labels at once, which partial_fit "
                "does not see. Pass a dict of weights instead."
            )
        with self._all_or_nothing():
            rows = self._prepare(X, y, sample_weight, classes)
            self._set_up_engine(rows)
            self._train(self._plan(rows, 1, "constant"), rows, None)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo a fit that fails, so that no half-trained or NaN model remains."""
        net = self.net
        check_parameters(net)
        before = vars(net).copy()
        state = net._engine.get_weights(with_state=True) if self.resume else None
        try:
            yield
        except BaseException:
            net.__dict__ = before
            if state is not None:
                net._engine.set_weights(state)
            raise

    def _prepare(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Rows:
        """Check the training data and, for new weights, learn its shape and classes."""
        net = self.net
        self.seed = (
            net._engine.blueprint.seed if self.resume else draw_seed(net.random_state)
        )
        if self.continues and not self.resume:
            source = vars(net.start_from.estimator)
            net.__dict__.pop("feature_names_in_", None)
            net.__dict__.update(
                {name: source[name] for name in _INHERITED if name in source}
            )
        if self.continues:
            X, y = later_rows(net, X, y)
            if classes is not None and not np.array_equal(
                np.unique(classes), net.classes_
            ):
                raise ValueError(
                    f"classes={classes!r} is not the same as on the first call to "
                    f"partial_fit, which had {net.classes_.tolist()}."
                )
        else:
            X, y, net.image_shape_ = first_rows(net, X, y)
            net.classes_ = net._classes_among(
                np.unique(y if classes is None else classes)
            )
            if len(net.classes_) < 2:
                raise ValueError(
                    "Training needs two classes or more, but got 1 class: "
                    f"{net.classes_.tolist()}."
                )
        net.image_shape_ = self._image_shape(X)
        return make_rows(X, y, self._outputs, sample_weight, net.class_weight)

    @property
    def _outputs(self) -> np.ndarray:
        return self.net._output_classes()

    def _image_shape(self, X: Any) -> ImageShape | None:
        net, known = self.net, self.net.image_shape_
        needed = net._needs_images or net.augmentation is not None
        if net.image_shape is None and (known is not None or not needed):
            return known
        shape = resolve_image_shape(net.image_shape, net.n_features_in_)
        if known not in (None, shape):
            raise ValueError(
                f"The images have shape {known}, which contradicts "
                f"image_shape={net.image_shape}."
            )
        if net.image_shape is None and net.augmentation is not None:
            check_is_image(X, shape)
        return shape

    def _split(self, rows: Rows) -> tuple[Rows, Rows | None]:
        """Return the rows to train on and those to validate on."""
        fraction = self.net.validation_fraction
        if fraction is None:
            fraction = 0.1 if self.net.early_stopping else 0.0
        if fraction:
            held_out = validation_mask(rows.Y.argmax(axis=1), fraction, self.seed)
            return rows.take(~held_out), rows.take(held_out)
        if self.net.early_stopping:
            raise ValueError(
                "early_stopping needs validation rows, but validation_fraction is 0. "
                "Raise it, or pass X_val and y_val."
            )
        return rows, None

    def _set_up_engine(self, rows: Rows) -> None:
        """Build a new engine, or bring the present one in line with the parameters."""
        net = self.net
        if self.continues:
            scaling = net.architecture_.scaling
        else:
            net.pixel_statistics_ = PixelStatistics.of(rows.X)
            scaling = net.pixel_statistics_.scaling(net.input_scaling)
        # A copy, so that a failed fit leaves the earlier history alone.
        history = net.history_ if self.resume else {}
        net.history_ = {name: list(column) for name, column in history.items()}
        net.best_epoch_ = net.best_epoch_ if self.resume else None
        shape = net.image_shape_ if net._needs_images else None
        blueprint = net._blueprint(
            shape or (net.n_features_in_,), len(self._outputs), scaling, self.seed
        )
        if self.resume and blueprint == net._engine.blueprint:
            return
        engine = net._make_engine(blueprint)
        if self.continues:
            weights = net._engine.get_weights()
            if _shapes(weights) != _shapes(engine.get_weights()):
                way = "warm_start=False" if self.resume else "start_from=None"
                raise ValueError(
                    "The layers have changed since the last fit, so training cannot "
                    f"continue. Call fit with {way} to start afresh."
                )
            engine.set_weights(weights)
        net._engine = engine

    def _plan(self, rows: Rows, epochs: int | str, schedule: Schedule) -> Stage:
        """Settle the "auto" values for a run of epochs on these rows."""
        net, n_rows = self.net, len(rows.Y)
        batch_size, rate = net.batch_size, net.learning_rate
        if isinstance(epochs, str):
            epochs = auto_epochs(net.auto_epochs, n_rows)
        if isinstance(batch_size, str):
            batch_size = min(max(n_rows // 50, 32), net._auto_batch_size)
        if isinstance(rate, str):
            rate = net._auto_rate(at_peak=schedule != "constant")
        distort = None
        if net.augmentation is not None and net.image_shape_ is not None:
            distort = distortion_for(net.augmentation, rows.X, net.image_shape_)
        if min(int(batch_size), n_rows) == 1 and 0 < self._settling < _NEVER_SETTLES:
            raise ValueError(
                "Batch normalisation learns nothing from batches of one image. Pass "
                "some tens of rows at a time, or set batch_norm=None."
            )
        epoch_range = range(net.n_iter_, net.n_iter_ + int(epochs))
        return Stage(
            epoch_range,
            int(batch_size),
            float(rate),
            schedule,
            net.warmup,
            distort,
            self.seed,
        )

    def _train(
        self, stage: Stage, rows: Rows, validation: Rows | None, settle: bool = False
    ) -> int | None:
        """Run a stage, and return the epoch that early stopping chose."""
        net, engine = self.net, self.net._engine
        net._before_stage()
        stopping = _observers.EarlyStopping(
            engine.get_weights, engine.set_weights, net.patience
        )
        calibrator = Calibrator(
            engine.run, stage, rows, validation, net.label_smoothing
        )
        observers: list[_observers.Observer] = [_observers.Recorder(net.history_)]
        if net.early_stopping and validation is not None:
            observers.append(stopping)
        observers.append(_observers.Sanity(stage, rows, engine.get_weights))
        if net._is_calibrated:
            observers.append(calibrator)
        with ExitStack() as stack:
            if net.verbose:
                from tqdm import tqdm

                total = len(stage.epochs) * stage.n_batches(rows)
                bar = stack.enter_context(
                    tqdm(desc="training", total=total, unit=" batches")
                )
                observers.append(_observers.Progress(bar))
            observer = _observers.Together(observers)
            engine.learn(rows, validation, stage, observer)
        if not self.continues and settle:
            self._settle_batch_norm(stage, rows)
        observer.on_end()
        net.calibration_ = calibrator.calibration or Calibration()
        return stopping.best_epoch

    @property
    def _settling(self) -> float:
        """The steps in which batch norm's running statistics leave their start."""
        norms = [
            own for own in self.net.architecture_.layers if isinstance(own, BatchNorm)
        ]
        return max((3 / (1 - norm.momentum) for norm in norms), default=0)

    def _settle_batch_norm(self, stage: Stage, rows: Rows) -> None:
        """After a short fit, let the running statistics catch up with the weights."""
        engine, n_batches = self.net._engine, stage.n_batches(rows)
        if not self.net.n_iter_ * n_batches < self._settling < _NEVER_SETTLES:
            return
        state = engine.get_weights(with_state=True)
        epochs = range(math.ceil(self._settling / n_batches))
        idle = Stage(epochs, stage.batch_size, learning_rate=0.0, seed=self.seed)
        engine.learn(rows, None, idle, _observers.Observer())
        running = {
            n: w
            for n, w in engine.get_weights().items()
            if n.endswith(BatchNorm.running)
        }
        engine.set_weights(state | running)


def _shapes(weights: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in weights.items()}
