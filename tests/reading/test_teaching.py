import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone

from skdigits import load_model, load_pretrained
from skdigits.cli import main
from skdigits.reading import NumberReader

TEXTS = [str(number) for number in np.random.default_rng(0).integers(10, 999, 24)]


@pytest.fixture
def pictures(write_text):
    return [write_text(text, 24) for text in TEXTS]


def test_marks_that_no_text_has_are_not_forgotten(pictures, write_text):
    reader = NumberReader(learning_rate=0.01, random_state=0).fit(
        pictures * 2, TEXTS * 2
    )
    marked = ["13.5", "7,25", "40-8", "0.6", "52.1", "9-3"]
    assert reader.score([write_text(text, 24) for text in marked], marked) == 1


@pytest.mark.parametrize("shift", [-1, 1, 2])
def test_texts_that_are_rows_off_are_refused(pictures, shift):
    with pytest.raises(ValueError, match=f"{abs(shift)} rows? off"):
        NumberReader().fit(pictures, np.roll(TEXTS, shift))


def test_unusable_texts_are_counted(pictures):
    with pytest.warns(UserWarning, match="Left out 22 of 24 pictures, from picture 2"):
        reader = NumberReader(epochs=1).fit(pictures, TEXTS[:2] + ["n/a"] * 22)
    assert reader.n_pictures_ == 2


@pytest.mark.parametrize("n_labelled", [0, 8])
def test_it_learns_from_pictures_without_texts(pictures, n_labelled):
    texts = TEXTS[:n_labelled] + [None] * (24 - n_labelled) if n_labelled else None
    reader = NumberReader(epochs=3, random_state=0).fit(pictures, texts)
    shipped = load_pretrained("numbers").weights_["output/kernel"]
    assert not np.array_equal(reader.weights_["output/kernel"], shipped)
    assert 18 <= reader.n_pictures_ < 24
    assert reader.score(pictures, TEXTS) == 1


def test_blank_pictures_teach_nothing():
    with pytest.raises(ValueError, match="No picture shows a number"):
        clone(load_pretrained("numbers")).fit([Image.new("L", (90, 60), 240)])


def test_the_command_teaches_on_a_folder_without_labels(pictures, tmp_path, capsys):
    for letter, picture in zip("abcdefgh", pictures, strict=False):
        picture.save(tmp_path / f"{letter}.png")
    out = tmp_path.with_suffix(".skdigits")
    options = ["--set", "epochs=3", "--pattern", r"\d+", "--out", str(out)]
    assert main(["train", str(tmp_path), *options]) == 0
    assert "learnt from its surest readings" in capsys.readouterr().out
    assert load_model(out).pattern == r"\d+"
