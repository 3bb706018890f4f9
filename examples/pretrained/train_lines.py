"""Train the network that reads a line of numbers, on generated lines alone."""

import re

import numpy as np
from fitting import LineBatches, generate, options, train
from scenes import any_form, bare_paper, in_boxes, one_line, photograph
from tables import table
from texts import label_of, number, random_text
from writing import log_uniform

from skdigits.reading import _lines
from skdigits.reading._ctc import CTCLoss
from skdigits.reading._ink import Line, Sheet


def strip_of(sheet, line, rng):
    """Cut a line out as the finder might, and sometimes with much of what is beside."""
    line = _lines.shaken(line, rng)
    line = _lines.shaken(line, rng) if rng.random() < 0.25 else line
    before, after = rng.uniform(0, 0.9, 2) * (rng.random(2) < 0.25) * line.height
    line = line._replace(left=line.left - before, right=line.right + after)
    return _lines.strip_of(sheet, line).astype(np.float16)


def single(glyphs, rng):
    """Return a strip and its text. Writing that is upside down or struck out is "?"."""
    style = rng.choice(
        ["plain", "ringed", "boxed", "struck"], p=[0.855, 0.06, 0.075, 0.01]
    )
    if style == "plain":
        text = random_text(rng)
    elif style == "boxed":
        text = in_boxes(rng)
    else:
        text = number(rng, rng.choice([1, 1, 2, 2, 3])).strip(".,-")
    hand, height = glyphs.hand(text, rng), log_uniform(rng, 9.5, 30)
    scene = one_line(text, hand, rng, height, style=style)
    line = scene.line
    if style == "ringed" and rng.random() < 0.4:  # The finder takes the ring for a 0.
        (left, top), (right, foot) = (
            f(scene.writing.marks, axis=0) for f in (np.min, np.max)
        )
        line = Line(left, right, (top + foot) / 2, min(foot - top, 2 * line.height))
    strip, others = strip_of(Sheet(scene.picture), line, rng), re.sub(r"\W", "", text)
    shows_which_way = set(text) & set("347") or (len(text) > 2 and not hand.is_print)
    if shows_which_way and rng.random() < 0.03:
        return strip[::-1, ::-1], "?" * max(len(others), 1)
    return strip, "?" * max(len(others), 1) if style == "struck" else label_of(text)


def blank(rng):
    height = log_uniform(rng, 10, 30)
    shape = int(2.5 * height), int(height * rng.uniform(2, 5))
    line = Line(0.8 * height, shape[1] - 0.8 * height, shape[0] / 2, height)
    if rng.random() < 0.4:
        picture = bare_paper(shape, rng)
    else:
        form = any_form(shape, [line], height, rng, 0.85)
        picture, _ = photograph([], [line], shape, height, rng, form)
    return strip_of(Sheet(picture), line, rng), ""


def cells(glyphs, rng):
    """Return the strips of a small table's cells, each up to its borders."""
    height = log_uniform(rng, 11, 26)
    shape = int(5.5 * height), int(10 * height)
    scene = table(glyphs, rng, shape, height)
    sheet = Sheet(scene.picture)
    return [
        (strip_of(sheet, line, rng), label)
        for _, _, label, _, line in scene.entries
        if 0 < line.left < line.right < shape[1]
        and 0.5 < line.y / line.height < shape[0] / line.height - 0.5
        and line.height > 8
    ]


def examples(glyphs, rng):
    kind = rng.random()
    if kind < 0.06:
        return cells(glyphs, rng)
    return [blank(rng) if kind < 0.085 else single(glyphs, rng)]


def main():
    arguments, glyphs = options(__doc__, "reading/lines.npz", lines=600_000, epochs=3)
    lines = generate(examples, glyphs, arguments.lines)
    network = _lines.architecture(_lines.layers())
    train(network, CTCLoss(), LineBatches(lines), arguments)


if __name__ == "__main__":
    main()
