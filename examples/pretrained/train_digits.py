"""Train the model that reads one digit, or says that there is none.

Its generated pictures pass through the stroke picker as real ones will, so train that
first.
"""

import numpy as np
from fitting import generate, options
from glyphs import Neat, open_sets
from PIL import Image
from scenes import distance, log_uniform, one_line, random_text, stroked, write
from sklearn.pipeline import Pipeline
from styles import cropped, restyle, scanned, stretched

from skdigits import Augmentation, make_model, save_model
from skdigits.datasets import read_digits
from skdigits.estimators import RefusingCNNClassifier
from skdigits.preprocessing import DigitNormalizer
from skdigits.preprocessing._digit import row_of, stacked, strokes_in_crop
from skdigits.preprocessing._ink import Sheet
from skdigits.preprocessing._strokes import strokes_of
from skdigits.reading._lines import shaken


def strokes(text, glyphs, rng):
    height = log_uniform(rng, 16, 60)
    picture, line, *_ = one_line(text, glyphs, rng, height, margins=0.8, ruled=0.3)
    return strokes_of(Sheet(picture), shaken(line, rng))


def photographed(glyphs, rng):
    """Return the row of a generated picture: one digit, several, or another mark."""
    kind, digit = rng.random(), rng.integers(10)
    if kind < 0.47:
        row = row_of(strokes(str(digit), glyphs, rng))
        return row, digit if row.any() else -1
    if kind < 0.86:
        return row_of(strokes("?", glyphs, rng)), -1
    if kind < 0.98:
        text = random_text(rng, rng.choice([2, 2, 2, 2, 3, 3, 4, 6]))
        return row_of(strokes(text, glyphs, rng)), -1
    return row_of(stacked([strokes(random_text(rng), glyphs, rng) for _ in "12"])), -1


def redrawn(mnist, rng):
    X, y = mnist
    i = rng.integers(len(y))
    digit, label = restyle(X[i], y[i], rng)
    return row_of(stretched(digit, rng)), label


def coarse(sources, rng):
    """Return the row of a coarse scan: of MNIST's digit, or of a generated one."""
    (X, y), glyphs = sources
    i = rng.integers(len(y))
    if rng.random() < 0.65:
        digit, label = restyle(X[i], y[i], rng)
    else:
        label, points = y[i], write(str(y[i]), glyphs, rng).glyphs
        points[:, 0] -= (
            rng.uniform(0.5, 1) * np.polyfit(*points.T[::-1], 1)[0] * points[:, 1]
        )
        placed = 30 * (points - points.min(axis=0)) + 4
        digit = cropped(distance(placed, (48, 72)) < rng.uniform(1.2, 2.4))
    return row_of(strokes_in_crop(scanned(digit, rng))), label


def penned(glyphs, rng):
    """Return the row of one mark on bare paper, which is quick to make."""
    mark = "?" if rng.random() < 0.3 else str(rng.integers(10))
    points = write(mark, Neat() if rng.random() < 0.15 else glyphs, rng).glyphs
    points = 26 * (points - points.min(axis=0)) + 4
    shape = np.ceil(points.max(axis=0)[::-1]).astype(int) + 4
    row = row_of(stroked(distance(points, shape), rng.uniform(1.7, 3.2)))
    return row, -1 if mark == "?" else int(mark)


def training_set(arguments, glyphs, pictures):
    """Return the real digits and marks, and ``pictures`` photographed ones and more."""
    mnist = read_digits(arguments.mnist, subset="train")
    images, marks = zip(*open_sets(arguments.open), strict=True)
    small = [
        Image.fromarray(image).resize((32, 32), Image.Resampling.BOX)
        for image in images
    ]
    return [
        # Three times, so that no sloppy digit of its kind is taken for a letter.
        *[mnist] * 3,
        (
            DigitNormalizer().transform(small),
            [-1 if m == "?" else int(m) for m in marks],
        ),
        zip(*generate(redrawn, mnist, pictures // 3), strict=True),
        zip(*generate(coarse, (mnist, glyphs), pictures // 3), strict=True),
        zip(*generate(photographed, glyphs, pictures), strict=True),
        (np.zeros((300, 784), np.uint8), [-1] * 300),
    ]


def first_stage(arguments, glyphs):
    recipe = make_model("cnn_best")[-1].estimator.get_params(deep=False)
    classifier = RefusingCNNClassifier(**recipe).set_params(
        filters=(32, 64, 96, 128),
        hidden_layer_sizes=(192,),
        epochs=arguments.epochs,
        input_scaling="standard",
        augmentation=Augmentation(9, 0.05, 0.1, shear=5, elastic=0.015, shared_by=8),
        random_state=0,
    )
    parts = training_set(arguments, glyphs, arguments.pictures)
    return classifier.fit(*map(np.concatenate, zip(*parts, strict=True)))


def finish(classifier, arguments, glyphs):
    """Continue gently, with many more shapes of the pen, and save the model."""
    parts = training_set(arguments, glyphs, arguments.pictures // 4)
    parts.append(zip(*generate(penned, glyphs, 2 * arguments.pictures), strict=True))
    classifier.set_params(warm_start=True, epochs=2, learning_rate=0.02)
    classifier.fit(*map(np.concatenate, zip(*parts, strict=True)))
    steps = [
        ("normalizer", DigitNormalizer()),
        ("classifier", classifier),
    ]
    save_model(Pipeline(steps), arguments.out)


def main():
    arguments, glyphs = options(
        __doc__, "pretrained/digits.skdigits", pictures=120_000, epochs=14
    )
    finish(first_stage(arguments, glyphs), arguments, glyphs)


if __name__ == "__main__":
    main()
