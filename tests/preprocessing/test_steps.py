"""Each step of the normaliser by itself, on all ten digits."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from skdigits.reading._digit import strokes_in_crop
from skdigits.reading._finder import find_lines
from skdigits.reading._ink import Line, Sheet, cut, ink
from skdigits.reading._mnist_form import is_mnist_form, to_mnist_form
from skdigits.reading._segmenter import strokes_of

pytestmark = pytest.mark.parametrize("digit", range(10))
PLACE = {"size": (240, 180), "height": 80, "corner": (90, 50), "width": 3}


def grey(page):
    return np.asarray(page.convert("L"), np.float32) / 255


def test_ink_is_the_same_whatever_the_light_and_the_pen(write, digit):
    page = grey(write(digit, **PLACE))
    dim = 0.3 + 0.2 * page
    assert np.corrcoef(ink(page).ravel(), ink(dim).ravel())[0, 1] > 0.99
    assert ink(dim)[page < 0.5].min() > 1


def test_hairlines_are_scipys_top_hats(digit):
    rng = np.random.default_rng(digit)
    image = rng.random(rng.integers(1, 30, 2), np.float32)
    thin = ndimage.white_tophat(image, 7) - ndimage.black_tophat(image, 7)
    assert np.asarray(Sheet(image).hairlines().grey) == pytest.approx(thin, abs=1e-6)


@pytest.mark.parametrize("is_light", [False, True])
def test_finder_gives_the_place_the_height_and_the_polarity(write, digit, is_light):
    page = write(digit, **PLACE)
    left, top, right, bottom = ImageOps.invert(page).getbbox()
    line = find_lines(Sheet(grey(ImageOps.invert(page) if is_light else page)))[0]
    assert (line.left, line.right, line.y) == pytest.approx(
        (left, right, (top + bottom) / 2), abs=24
    )
    assert (line.height, line.is_light) == (pytest.approx(80, rel=0.2), is_light)


def test_strokes_leave_out_the_rules(write, digit):
    line, page = Line(90, 146, 90, 80), Image.new("RGB", (240, 180), "white")
    clean = cut(Sheet(grey(write(digit, **PLACE))), line, 26, 64, 20) > 0.7
    for y in range(10, 180, 32):
        ImageDraw.Draw(page).line([0, y, 240, y], "grey", 2)
    found = strokes_of(Sheet(grey(write(digit, page, **PLACE))), line) > 0.5
    near = ndimage.binary_dilation(clean, iterations=2)
    assert (found & ~near).sum() < 0.05 * found.sum()
    assert ndimage.binary_dilation(found)[clean].mean() > 0.85


def test_crop_gives_its_ink_in_either_polarity(write, digit):
    crop = np.asarray(
        grey(write(digit, size=(20, 24), height=20, corner=(3, 2), width=2))
    )
    for same in (crop, 1 - crop, 0.4 + 0.2 * crop):
        assert np.array_equal(strokes_in_crop(same) > 0.5, crop < 0.5)


def test_thin_strokes_get_mnists_box_centre_and_width(write, digit):
    page = ImageOps.invert(write(digit, width=2))
    image = to_mnist_form(np.asarray(grey(page.crop(page.getbbox()))))
    assert is_mnist_form(image)
    assert 1 <= ndimage.distance_transform_edt(image > 0.5).max() < 3
