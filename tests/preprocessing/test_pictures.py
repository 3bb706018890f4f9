"""The normaliser, judged by whether the shipped model then reads the digit."""

import io
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from skdigits import load_pretrained
from skdigits.datasets import read_digits
from skdigits.preprocessing import BlankPictureWarning, DigitNormalizer
from skdigits.reading import _loading

DIGITS = list(range(10))
normalize = DigitNormalizer().transform


@pytest.fixture(scope="module")
def model():
    return load_pretrained()


def photographed(page):
    """Add a shadow, a fall of light, grain and JPEG's artefacts."""
    y, x = np.indices((page.height, page.width))
    light = 0.9 - 0.25 * x / page.width - 0.3 / (1 + np.exp((y - 0.4 * x - 60) / 6))
    grain = np.random.default_rng(0).normal(0, 2, (*light.shape, 1))
    pixels = (np.asarray(page) * light[..., None] + grain).clip(0, 255)
    Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), "JPEG")
    return Image.open(file)


def ruled(colour="cornflowerblue", slope=0.0, grid=False):
    page = Image.new("RGB", (480, 360), "ivory")
    for at in range(-90, 600, 45):
        ImageDraw.Draw(page).line([(0, at), (480, at + 480 * slope)], colour, 2)
        if grid:
            ImageDraw.Draw(page).line([(at, 0), (at - 360 * slope, 360)], colour, 2)
    return page


def on_a_table(page):
    ImageDraw.Draw(page).polygon([(0, 0), (480, 0), (480, 15), (0, 40)], "saddlebrown")
    ImageDraw.Draw(page).polygon([(0, 0), (70, 0), (40, 360), (0, 360)], "saddlebrown")
    return page


def boxed(touching=False):
    page = Image.new("RGB", (480, 360), "white")
    box = (165, 70, 335, 272) if touching else (130, 40, 360, 310)
    ImageDraw.Draw(page).rectangle(box, outline="black", width=3)
    return page


def in_alpha(page, colour):
    image = Image.new("RGBA", page.size, colour)
    image.putalpha(ImageOps.invert(page.convert("L")))
    return image


def cropped(page, side=None):
    page = page.crop(ImageOps.invert(page).getbbox())
    return page if side is None else ImageOps.pad(page, (side, side), color="white")


FORMS = {
    "plain": lambda w, d: w(d),
    "chalk": lambda w, d: photographed(w(d, paper="darkslategrey", pen="white")),
    "shadow": lambda w, d: photographed(w(d)),
    "faint": lambda w, d: photographed(w(d, pen=(215, 215, 215), width=3)),
    "hairline": lambda w, d: w(d, width=1),
    "marker": lambda w, d: photographed(w(d, width=28, pen="red")),
    "yellow pen": lambda w, d: photographed(w(d, pen="yellow")),
    "yellow paper": lambda w, d: photographed(w(d, paper="yellow", pen="navy")),
    "ruled": lambda w, d: photographed(w(d, ruled(), pen="navy", width=3)),
    "tilted grid": lambda w, d: photographed(
        w(d, ruled(slope=0.1, grid=True), pen="navy")
    ),
    "black lines": lambda w, d: w(d, ruled("black"), width=6),
    "box": lambda w, d: w(d, boxed(), pen="navy"),
    "touching its box": lambda w, d: photographed(w(d, boxed(True), pen="navy")),
    "table edge": lambda w, d: photographed(on_a_table(w(d))),
    "small, in a corner": lambda w, d: w(d, height=35, corner=(410, 290), width=2),
    "palette": lambda w, d: w(d, pen="green").convert("P"),
    "one bit": lambda w, d: w(d).convert("1"),
    "CMYK": lambda w, d: w(d).convert("CMYK"),
    "16 bits": lambda w, d: Image.fromarray(
        np.asarray(w(d))[..., 0] * np.uint16(200) + 999
    ),
    "black in alpha": lambda w, d: in_alpha(w(d), "black"),
    "white in alpha": lambda w, d: in_alpha(w(d), "white").convert("LA"),
    "sheet with clear margin": lambda w, d: w(d).convert("RGBA").rotate(4, expand=True),
    "floats": lambda w, d: np.asarray(w(d)) / 255,
    "booleans": lambda w, d: np.asarray(w(d))[..., 0] < 128,
    "tight and thin": lambda w, d: cropped(w(d)),
    "tight and broad": lambda w, d: cropped(w(d, width=32)),
    "16x16 scan": lambda w, d: cropped(w(d, width=28), 16),
    "16x16 negative": lambda w, d: ImageOps.invert(cropped(w(d, width=28), 16)),
}


@pytest.mark.parametrize("digit", DIGITS)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_read(model, write, form, digit):
    assert model.predict([FORMS[form](write, digit)]).tolist() == [digit]


@pytest.mark.parametrize("height", [120, 200, 280])
@pytest.mark.parametrize("width", [2, 5, 12])
def test_an_upright_stroke_is_a_one_and_no_rule(model, height, width):
    page = Image.new("L", (400, 360), 255)
    ImageDraw.Draw(page).line([200, 40, 200, 40 + height], 0, width)
    assert model.predict([page]).tolist() == [1]


@pytest.mark.parametrize("count", [3, 6, 9])
def test_a_column_of_digits_is_refused(model, write_text, count):
    assert model.predict([write_text("\n".join("608352947"[:count]))]).tolist() == [-1]


@pytest.mark.filterwarnings("ignore::skdigits.preprocessing.BlankPictureWarning")
@pytest.mark.parametrize(("count", "text"), [(18, "4071"), (22, "3958206")])
def test_a_page_of_small_numbers_is_refused(model, write_text, count, text):
    block = write_text("\n".join([text] * count), 25)
    page = ImageOps.pad(block, (block.height, block.height), color="white")
    assert model.predict([page]).tolist() == [-1]


def test_rows_are_boxed_and_centred_like_mnist(write):
    for image in normalize([write(d) for d in DIGITS]).reshape(-1, 28, 28):
        assert max(np.ptp(axis) + 1 for axis in np.nonzero(image)) == 20
        assert ndimage.center_of_mass(image) == pytest.approx((14, 14), abs=0.55)
        assert image.max() == 255


sides = st.sampled_from([1, 2, 3, 9, 28, 48, 49, 63, 64, 130, 1000])


@pytest.mark.filterwarnings("ignore::skdigits.preprocessing.BlankPictureWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=150)
@given(sides, sides, st.integers(1, 4), st.integers(1, 12), st.integers(0, 99))
def test_any_pattern_of_any_shape_gives_a_row(height, width, channels, blocks, seed):
    pattern = np.random.default_rng(seed).integers(0, 2, (blocks, blocks, channels))
    y, x = np.ogrid[:height, :width]
    picture = 255 * pattern[y * blocks // height, x * blocks // width]
    assert normalize([picture.astype(np.uint8)]).max() in (0, 255)


def test_normalising_twice_changes_nothing(write):
    rows = normalize([write(d) for d in DIGITS])
    for same in (rows, rows / 255, 255 - rows.reshape(-1, 28, 28)):
        assert_array_equal(normalize(same), rows)


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "TIFF"])
def test_large_photo_is_turned_upright(model, write, tmp_path, kind):
    size = (3000, 4000) if kind == "JPEG" else (900, 1200)
    sideways = write(7, size=size, width=12).rotate(90, expand=True)
    exif = Image.Exif()
    exif[274] = 6
    more = {"save_all": True, "append_images": [write(0)]} if kind == "MPO" else {}
    sideways.save(path := tmp_path / "photo.jpg", kind, exif=exif, **more)
    with Image.open(path) as image:
        assert image.format == kind
        assert model.predict([path, str(path), image]).tolist() == [7] * 3


@pytest.mark.parametrize(
    "page",
    [
        Image.new("L", (28, 28)),
        Image.new("L", (1, 1), 9),
        Image.new("RGBA", (200, 200)),
        photographed(Image.new("RGB", (480, 360), "white")),
        photographed(ruled(grid=True)),
        photographed(on_a_table(Image.new("RGB", (480, 360), "white"))),
    ],
)
def test_blank_picture_gives_zeros_and_a_warning_that_names_it(page, tmp_path):
    page.save(tmp_path / "empty.png")
    with pytest.warns(BlankPictureWarning, match=r"empty.png is blank"):
        assert not normalize([tmp_path / "empty.png"]).any()


def test_unusable_pictures_are_named(write, tmp_path, monkeypatch):
    write(3).save(path := tmp_path / "a.png")
    whole = path.read_bytes()
    for content, cause in (
        (whole[:300], "cannot be read"),
        (b"text", "is not a picture"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"a.png {cause}"):
            normalize([path])
    with pytest.raises(ValueError, match="Picture 1 contains NaN"):
        normalize([write(3), np.full((9, 9), np.nan)])
    with pytest.raises(ValueError, match="in a list"):
        normalize(np.asarray(write(3)))
    path.write_bytes(whole[:300])
    monkeypatch.setattr(_loading, "MAX_PIXELS", 1000)
    with pytest.raises(ValueError, match="172,800 pixels; the limit"):
        normalize([path])


def test_fine_tuning_adapts_without_forgetting(model, write):
    own = [write(d, width=w) for d in (1, 7) for w in range(2, 18)]
    tuned = pickle.loads(pickle.dumps(model)).fit(own, [1] * 16 + [7] * 16)
    assert tuned[-1].n_iter_ == model[-1].n_iter_ + 40
    assert tuned.predict([write(d) for d in DIGITS]).tolist() == DIGITS


def test_a_clone_of_a_fine_tuned_model_starts_from_the_shipped_weights(write):
    pictures = [write(digit) for digit in DIGITS] * 3
    model = load_pretrained().set_params(
        classifier__learning_rate=0.02, classifier__epochs=9
    )
    assert model.fit(pictures, [0, 1] * 15).score(pictures, DIGITS * 3) < 0.5
    twin = clone(model).set_params(classifier__learning_rate=1e-5, classifier__epochs=1)
    assert cross_val_score(twin, pictures, DIGITS * 3, cv=3).tolist() == [1, 1, 1]


def drawing(*strokes):
    page = Image.new("RGB", (300, 300), "white")
    for stroke in strokes:
        ImageDraw.Draw(page).line(stroke, "black", 5)
    return page


@pytest.mark.filterwarnings("ignore::skdigits.preprocessing.BlankPictureWarning")
def test_what_is_no_single_digit_is_refused_and_unsure(model, write):
    others = [
        drawing(),
        drawing([60, 80, 100, 220, 150, 120, 200, 220, 240, 80]),
        drawing([80, 230, 150, 60, 220, 230], [110, 170, 190, 170]),
        write(
            7, write(1, height=120, corner=(100, 100)), height=120, corner=(220, 100)
        ),
    ]
    assert model.predict(others).tolist() == [-1] * 4
    proba = model.predict_proba(others)
    assert proba.shape == (4, 10)
    assert proba.max() < 0.3


@pytest.mark.parametrize("side", [20, 28, 60, 128, 300])
def test_a_lone_2d_array_is_one_picture_unless_its_rows_are_square(model, write, side):
    picture = write(3, size=(side, side), width=1 + side // 40).convert("L")
    for same in (picture, photographed(picture.convert("RGB")).convert("L")):
        assert model.predict(np.asarray(same)).shape == (1,)
    assert model.predict(np.asarray(picture)).tolist() == [3]


@pytest.mark.filterwarnings("ignore::skdigits.preprocessing.BlankPictureWarning")
@pytest.mark.parametrize("count", [1, 20, 64, 100])
def test_flat_rows_stay_several_pictures_whatever_they_show(count):
    X, y = load_digits(return_X_y=True)
    for rows in (X, X[y == 0], X[:3].repeat(40, axis=0), 0 * X):
        assert len(normalize(rows[:count])) == count
    with pytest.raises(ValueError, match="label, drop it"):
        normalize(np.column_stack([y, X])[:count])


def test_dib_is_read(model, write, tmp_path):
    write(3).save(tmp_path / "a.dib")
    assert model.predict([tmp_path / "a.dib"]).tolist() == [3]


def test_folder_reads_alike_under_pandas_output(write, tmp_path):
    write(3).save(tmp_path / "a.png")
    with config_context(transform_output="pandas"):
        assert_array_equal(read_digits(tmp_path)[0], normalize([write(3)]))


@pytest.mark.parametrize(
    ("folder", "floor"),
    [
        ("pictures/photos", 0.975),
        ("pictures/drawings", 0.99),
        ("pictures/transparent", 1),
    ],
)
def test_shipped_model_on_real_data(model, real_data, folder, floor):
    X, y = read_digits(real_data / folder)
    # Every second picture is kept for the model card, and decides nothing.
    assert model.score(X[::2], y[::2]) >= floor


@pytest.mark.filterwarnings("ignore::skdigits.preprocessing.BlankPictureWarning")
@pytest.mark.parametrize("kind", [str, object])
def test_labels_may_be_text(model, write, kind):
    pictures, labels = [write(d) for d in DIGITS], np.array(list("0123456789"), kind)
    assert model.score(pictures, labels) == 1
    tuned = load_pretrained().fit(pictures, labels)
    assert tuned.predict([write(3), drawing()]).tolist() == ["3", "-1"]


@pytest.mark.filterwarnings("ignore::skdigits.preprocessing.BlankPictureWarning")
def test_a_hard_vote_gets_no_refusals(model, digits):
    vote = VotingClassifier([("shipped", model), ("svm", SVC())]).fit(*digits)
    assert vote.predict(np.vstack([digits[0][:9], np.zeros(64)])).min() >= 0
    assert vote.score(*digits) > 0.97


def test_fine_tuning_learns_another_script(real_data):
    X, y = read_digits(real_data / "gujarati.npz")
    assert load_pretrained().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
