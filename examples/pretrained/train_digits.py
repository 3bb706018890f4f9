"""Train the model that reads one digit, or says that there is none.

Its generated pictures pass through the segmenter as real ones will, so train that
first.
"""

import numpy as np
from fitting import generate, options
from glyphs import open_sets
from paper import covered
from PIL import Image
from scenes import one_line
from sklearn.pipeline import Pipeline
from styles import cropped, restyle, scanned, stretched
from texts import number, word
from writing import log_uniform, write

from skdigits import Augmentation, make_model, save_model
from skdigits.datasets import read_digits
from skdigits.estimators import RefusingCNNClassifier
from skdigits.preprocessing import DigitNormalizer
from skdigits.reading._digit import row_of, stacked, strokes_in_crop
from skdigits.reading._ink import Sheet
from skdigits.reading._lines import shaken
from skdigits.reading._segmenter import strokes_of


def strokes(text, glyphs, rng):
    height = log_uniform(rng, 16, 60)
    hand = glyphs.hand(text, rng, printed=0.15)
    picture, line, *_ = one_line(text, hand, rng, height, margins=0.8, ruled=0.3)
    return strokes_of(Sheet(picture), shaken(line, rng))


def photographed(glyphs, rng):
    """Return the row of a generated picture: one digit, several, or another mark."""
    kind, digit = rng.random(), rng.integers(10)
    if kind < 0.5:
        row = row_of(strokes(str(digit), glyphs, rng))
        return row, digit if row.any() else -1
    if kind < 0.83:
        return row_of(strokes("?", glyphs, rng)), -1
    if kind < 0.86:
        return row_of(strokes(word(rng, 4), glyphs, rng)), -1
    if kind < 0.98:
        text = number(rng, rng.choice([2, 2, 2, 2, 3, 3, 4, 6]))
        return row_of(strokes(text, glyphs, rng)), -1
    return row_of(stacked([strokes(number(rng), glyphs, rng) for _ in "12"])), -1


def alone(mark, glyphs, rng, height, pen, upright=0.0):
    """Return the ink of one mark on bare paper, without a share of its slant."""
    writing = write(mark, glyphs.hand(mark, rng, printed=0.12), rng)
    points = writing.glyphs
    points[:, 0] -= upright * np.polyfit(*points.T[::-1], 1)[0] * points[:, 1]
    points = height * (points - points.min(axis=0)) + 4
    shape = np.ceil(points.max(axis=0)[::-1]).astype(int) + 4
    return covered(writing._replace(glyphs=points), shape, pen)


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
        label, (pen, upright) = y[i], rng.uniform([2.4, 0.5], [4.8, 1])
        digit = cropped(alone(str(label), glyphs, rng, 30, pen, upright) > 0.3)
    return row_of(strokes_in_crop(scanned(digit, rng))), label


def penned(glyphs, rng):
    """Return the row of one mark on bare paper, which is quick to make."""
    mark = "?" if rng.random() < 0.3 else str(rng.integers(10))
    row = row_of(alone(mark, glyphs, rng, 26, rng.uniform(1.7, 3.4)))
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
        zip(*generate(redrawn, mnist, pictures // 2), strict=True),
        zip(*generate(coarse, (mnist, glyphs), pictures), strict=True),
        zip(*generate(photographed, glyphs, pictures), strict=True),
        zip(*generate(penned, glyphs, 3 * pictures // 2), strict=True),
        (np.zeros((300, 784), np.uint8), [-1] * 300),
    ]


def main():
    arguments, glyphs = options(
        __doc__, "pretrained/digits.skdigits", pictures=80_000, epochs=12
    )
    recipe = make_model("cnn_best")[-1].estimator.get_params(deep=False)
    classifier = RefusingCNNClassifier(**recipe).set_params(
        filters=(32, 64, 96, 128),
        hidden_layer_sizes=(192,),
        epochs=arguments.epochs,
        input_scaling="standard",
        augmentation=Augmentation(9, 0.05, 0.1, shear=5, elastic=0.015, shared_by=8),
        random_state=0,
        verbose=True,
    )
    parts = training_set(arguments, glyphs, arguments.pictures)
    classifier.fit(*map(np.concatenate, zip(*parts, strict=True)))
    steps = [("normalizer", DigitNormalizer()), ("classifier", classifier)]
    save_model(Pipeline(steps).set_params(classifier__verbose=False), arguments.out)


if __name__ == "__main__":
    main()
