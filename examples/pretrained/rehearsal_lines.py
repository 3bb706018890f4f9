"""Generate the lines that the reader rehearses while it learns a user's pictures."""

import numpy as np
from fitting import generate, options
from scenes import log_uniform, one_line, random_text
from train_lines import labelled

from skdigits.reading._rehearsal import LEVELS


def example(glyphs, rng):
    """Return a line, most often with a mark, as those are what users' texts lack."""
    text = random_text(rng)
    while text.isdigit() and rng.random() < 0.9:
        text = random_text(rng)
    return labelled(one_line(text, glyphs, rng, log_uniform(rng, 14, 30)), text, rng)


def main():
    arguments, glyphs = options(__doc__, "reading/rehearsal.npz", lines=500)
    strips, texts = zip(*generate(example, glyphs, arguments.lines), strict=True)
    np.savez_compressed(
        arguments.out,
        ink=np.rint(np.hstack(strips) * LEVELS).astype(np.int8),
        widths=[strip.shape[1] for strip in strips],
        texts=texts,
    )


if __name__ == "__main__":
    main()
