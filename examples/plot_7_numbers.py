"""
Reading a page, and teaching the reader
=======================================

The shipped reader finds the numbers on a page. Where it misreads your forms, ``fit``
teaches it from pictures and their texts, without boxes.
"""

# %%
# Pages made of scikit-learn's coarse digits stand in for your own here.
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageDraw
from sklearn.datasets import load_digits

from skdigits import load_pretrained
from skdigits.plotting import ReadingDisplay

digits = load_digits()
rng = np.random.default_rng(0)


def page_of(rows):
    """Return ruled paper with a line for each row of indices, and its text."""
    page = Image.new("RGB", (36 * rows.shape[1] + 60, 64 * len(rows) + 24), "ivory")
    for y, row in enumerate(rows):
        ImageDraw.Draw(page).line([0, 64 * y + 62, 999, 64 * y + 64], "steelblue")
        for x, i in enumerate(row):
            ink = Image.fromarray((digits.images[i] * 15).astype(np.uint8))
            ink = ink.resize((36, 36), Image.Resampling.BICUBIC)
            page.paste("navy", (30 + 34 * x, 22 + 64 * y + rng.integers(4)), ink)
    return page, "\n".join("".join(map(str, digits.target[row])) for row in rows)


def cells(indices, count):
    return zip(
        *(page_of(rng.choice(indices, (1, 4))) for _ in range(count)), strict=True
    )


train, test = cells(np.arange(1000), 200), cells(np.arange(1000, 1797), 100)
pictures, texts = test
reader = load_pretrained("numbers")
print(f"As shipped: {reader.score(pictures, texts):.0%} of the numbers are right")

# %%
# Fine-tuning takes a few seconds. The test cells hold other digits than it learns from.
reader.set_params(epochs=15, random_state=0).fit(*train)
print(f"Fine-tuned: {reader.score(pictures, texts):.0%}")

# %%
# ``read`` adds each number's box and confidence. Those to check by eye are red.
page, _ = page_of(rng.choice(np.arange(1000, 1797), (4, 7)))
ReadingDisplay.from_estimator(reader, page)
plt.show()
