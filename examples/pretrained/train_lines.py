"""Train the network that reads a line of numbers, on generated lines alone."""

import numpy as np
from fitting import LineBatches, finish, generate, options, train
from glyphs import Neat
from scenes import log_uniform, one_line, random_text, underlined

from skdigits.preprocessing._ink import Sheet
from skdigits.reading import _lines
from skdigits.reading._ctc import CTCLoss


def labelled(scene, text, rng):
    strip = _lines.strip_of(Sheet(scene.picture), _lines.shaken(scene.line, rng))
    return strip.astype(np.float16), text


def example(glyphs, rng):
    text = random_text(rng)
    return labelled(one_line(text, glyphs, rng, log_uniform(rng, 10, 30)), text, rng)


def finishing_example(glyphs, rng):
    """Return any line, or one on a rule, which a 2's foot or a dash resembles."""
    if rng.random() < 0.6:
        return example(glyphs, rng)
    text = "".join(
        rng.choice(list("2271")) if mark.isdigit() and rng.random() < 0.2 else mark
        for mark in random_text(rng)
    )
    hand = Neat() if rng.random() < 0.6 else glyphs
    scene = one_line(text, hand, rng, rng.uniform(18, 42), margins=1.2, ruled=0)
    # The finder may start a line well before its first digit.
    left = scene.line.left - rng.uniform(0, 0.7) * scene.line.height
    scene = underlined(scene, rng)._replace(line=scene.line._replace(left=left))
    return labelled(scene, text, rng)


def main():
    arguments, glyphs = options(__doc__, "reading/lines.npz", lines=520_000, epochs=3)
    network = _lines.architecture(_lines.layers())
    examples = generate(example, glyphs, arguments.lines)
    train(network, CTCLoss(), examples, arguments, LineBatches)
    examples = generate(finishing_example, glyphs, arguments.lines // 8)
    finish(network, CTCLoss(), examples, arguments.out, LineBatches)


if __name__ == "__main__":
    main()
