"""Train the network that reads a line of numbers, on generated lines alone."""

import numpy as np
from fitting import generate, options, train
from scenes import one_line, random_text

from skdigits.preprocessing._ink import Sheet
from skdigits.reading import _lines
from skdigits.reading._ctc import CTCLoss

BATCH = 64


def example(glyphs, rng):
    text = random_text(rng)
    picture, line = one_line(text, glyphs, rng, rng.uniform(13, 26))
    strip = _lines.strip_of(Sheet(picture), _lines.shaken(line, rng))
    return strip.astype(np.float16), text


def main():
    arguments, glyphs = options(__doc__, "reading/lines.npz", lines=320_000, epochs=2)
    strips, texts = zip(*generate(example, glyphs, arguments.lines), strict=True)
    weights = train(
        _lines.architecture(_lines.layers()),
        CTCLoss(),
        lambda rng: _lines.batches(strips, texts, BATCH, rng),
        -(-len(strips) // BATCH),
        arguments.epochs,
        rate=0.04,
    )
    np.savez(arguments.out, **weights)


if __name__ == "__main__":
    main()
