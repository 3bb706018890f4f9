"""Train the network that reads a line of numbers, on generated lines alone."""

import numpy as np
from fitting import BATCH, generate, options, train
from scenes import log_uniform, one_line, random_text

from skdigits.preprocessing._ink import Sheet
from skdigits.reading import _lines
from skdigits.reading._ctc import CTCLoss


def example(glyphs, rng):
    text = random_text(rng)
    picture, line, *_ = one_line(text, glyphs, rng, log_uniform(rng, 10, 30))
    strip = _lines.strip_of(Sheet(picture), _lines.shaken(line, rng))
    return strip.astype(np.float16), text


def batches(examples, rng):
    return _lines.batches(*zip(*examples, strict=True), BATCH, rng)


def main():
    arguments, glyphs = options(__doc__, "reading/lines.npz", lines=520_000, epochs=3)
    examples = generate(example, glyphs, arguments.lines)
    train(_lines.architecture(_lines.layers()), CTCLoss(), examples, arguments, batches)


if __name__ == "__main__":
    main()
