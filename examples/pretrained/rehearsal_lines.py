"""Generate the lines that the reader rehearses while it learns a user's pictures."""

import re

import numpy as np
from fitting import generate, options
from train_lines import single

from skdigits.reading._rehearsal import LEVELS


def example(glyphs, rng):
    """Return a line, most often with a mark, as those are what users' texts lack."""
    wanted = rng.choice([r"\d[.,]\d", r"[^\d.,]", ""], p=[0.6, 0.33, 0.07])
    while True:
        strip, text = single(glyphs, rng)
        if re.search(wanted, text) and (len(text) < 6 or rng.random() < 0.1):
            return strip, text


def main():
    arguments, glyphs = options(__doc__, "reading/rehearsal.npz", lines=750)
    strips, texts = zip(*generate(example, glyphs, arguments.lines), strict=True)
    np.savez_compressed(
        arguments.out,
        ink=np.rint(np.hstack(strips) * LEVELS).astype(np.int8),
        widths=[strip.shape[1] for strip in strips],
        texts=texts,
    )


if __name__ == "__main__":
    main()
