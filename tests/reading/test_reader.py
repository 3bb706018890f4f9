import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from scipy.ndimage import gaussian_filter
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from skdigits import load_model, load_pretrained, save_model
from skdigits.preprocessing import read_pages
from skdigits.reading import _decoding, _lines
from skdigits.reading._loading import Page


@pytest.fixture(scope="module")
def reader():
    return load_pretrained("numbers")


@pytest.mark.parametrize("height", [16, 40, 150])
@pytest.mark.parametrize(
    "text", ["7", "1967", "007", "11,5", "3.25", "404-8000", "12 345\n68\n90 23"]
)
def test_numbers_marks_spaces_and_lines_are_read(reader, write_text, text, height):
    read = reader.predict([write_text(text, height)])[0]
    assert read.replace(",", ".") == text.replace(",", ".")


@pytest.mark.parametrize("angle", [-8, 0, 8])
def test_tilted_ruled_and_inverted_pages_are_read(reader, write_text, angle):
    page = write_text(text := "1234567\n89023 456\n7350")
    for y in range(83, page.height, 80):
        ImageDraw.Draw(page).line([0, y, page.width, y], "steelblue", 2)
    page = page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert reader.predict([page, ImageOps.invert(page)]).tolist() == [text] * 2


@pytest.mark.parametrize(("count", "length"), [(6, 4), (12, 7), (20, 3)])
def test_a_block_of_lines_is_not_taken_for_one_large_digit(
    reader, write_text, count, length
):
    digits = np.random.default_rng(count).integers(0, 10, (count, length)).astype(str)
    block = write_text(text := "\n".join(map("".join, digits)), 30)
    page = ImageOps.pad(block, (block.height, block.height), color="white")
    assert reader.predict([page]).tolist() == [text]


def test_room_after_a_decimal_mark_does_not_split_the_number():
    symbols = np.array(_lines.encode("27.84312"))
    pitches = [0.7, 0.6, 1.7, 0.7, 0.7, 1.7, 0.7]
    assert _decoding._spaces(symbols, np.cumsum([0, *pitches]), 1) == [6]


def test_blank_is_empty_and_a_letter_is_a_question_mark(reader):
    blank, letter = (Image.new("L", (200, 200), 230) for _ in "12")
    ImageDraw.Draw(letter).line([40, 60, 70, 140, 100, 80, 130, 140, 160, 60], 0, 4)
    assert reader.predict([blank, letter]).tolist() == ["", "?"]


def test_boxes_are_in_the_pixels_of_a_large_file(reader, write_text, tmp_path):
    page = write_text("25\n380", 600)
    page.save(tmp_path / "page.jpg")
    first, second = reader.read([tmp_path / "page.jpg"])[0].numbers
    assert (first.text, first.line, second.text, second.line) == ("25", 0, "380", 1)
    assert second.box == pytest.approx((600, 1800, 2100, 2400), abs=220)
    assert 0.9 < second.confidence <= 1


sides = st.sampled_from([1, 2, 9, 33, 130, 700])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(sides, sides, st.integers(1, 12), st.integers(0, 99))
def test_any_pattern_gives_a_consistent_reading(reader, height, width, blocks, seed):
    pattern = np.random.default_rng(seed).integers(0, 2, (blocks, blocks))
    y, x = np.ogrid[:height, :width]
    (reading,) = reader.read([pattern[y * blocks // height, x * blocks // width]])
    assert reading.text.split() == [number.text for number in reading.numbers]
    for left, top, right, bottom in (number.box for number in reading.numbers):
        assert 0 <= left <= right <= width
        assert 0 <= top <= bottom <= height


def test_fit_learns_saves_and_leaves_clones_unaffected(reader, write_text, tmp_path):
    texts = ["32", "230", "43\n3", "354"] * 4
    pictures, taught = (
        [write_text(t) for t in texts],
        [t.replace("3", "8") for t in texts],
    )
    tuned = clone(reader).set_params(epochs=40, learning_rate=0.01, random_state=0)
    assert tuned.fit(pictures, taught).score(pictures, taught) == 1
    save_model(tuned, tmp_path / "reader")
    assert (tmp_path / "reader").stat().st_size < 3e6
    for same in (load_model(tmp_path / "reader"), pickle.loads(pickle.dumps(tuned))):
        assert same.read(pictures[:2]) == tuned.read(pictures[:2])
    assert cross_val_score(
        tuned.set_params(epochs=1), pictures, texts, cv=2
    ).tolist() == [1, 1]
    assert reader.score(pictures, texts) == 1


def test_faulty_labels_are_named(reader, write_text):
    page = write_text("12")
    for texts, cause in (
        ([], "1 pictures, but 0 texts"),
        (["none"], "no text has a digit"),
        (["1\n2"], "as many lines"),
    ):
        with pytest.raises(ValueError, match=cause):
            clone(reader).fit([page], texts)


def test_pdf_is_read_page_by_page(reader, write_text, tmp_path):
    write_text("1967").save(
        path := tmp_path / "scan.pdf", save_all=True, append_images=[write_text("25")]
    )
    assert reader.predict(read_pages(path)).tolist() == ["1967", "25"]
    with pytest.raises(ValueError, match="read_pages"):
        reader.predict([path])


@pytest.mark.parametrize(
    ("name", "floor"),
    [("plain", 1), ("logbook", 0.8), ("cheques", 0.7), ("registers", 0.7)],
)
def test_real_numbers(real_data, name, floor):
    folder = real_data / "numbers" / name
    # Every second picture is kept for the model card, and decides nothing.
    table = pd.read_csv(folder / "labels.csv", dtype=str)[::2]
    reader = load_pretrained("numbers").set_params(digits_only=True)
    assert reader.score(folder / table["file"], table["label"]) >= floor


def test_score_counts_every_mark_whatever_the_other_labels(write_text):
    reader, pictures = load_pretrained("numbers"), [write_text("12.5")] * 2
    assert reader.score(pictures, ["125", "125"]) == 0
    assert reader.score(pictures, ["125", "12,5"]) == 0.5
    assert reader.set_params(digits_only=True).score(pictures, ["125", "12,5"]) == 1


def test_pages_are_decoded_one_at_a_time(write_text, tmp_path, monkeypatch):
    page = write_text("25")
    page.save(path := tmp_path / "a.pdf", save_all=True, append_images=[page] * 29)
    decoded, load = [], Page.load
    monkeypatch.setattr(Page, "load", lambda *a: decoded.append(1) or load(*a))
    pages = read_pages(path)
    assert (len(pages), len(pages[:3] + pages[-1:]), decoded) == (30, 4, [])
    assert (pages[29].mode, decoded) == ("RGB", [1])


def test_a_reader_that_an_earlier_release_saved_reads_and_learns_on(write_text):
    old = load_model(Path(__file__).parents[1] / "data" / "v2_reader.skdigits")
    texts = ["7", "1967", "007", "11,5", "3.25", "404-8000", "12 345\n68\n90 23"]
    pictures = [write_text(text) for text in texts]
    assert old.score(pictures, texts) == 1
    old.set_params(warm_start=True, epochs=1).fit(pictures, texts)
    assert len(old.weights_["output/bias"]) == len(_lines.SYMBOLS)
    assert old.score(pictures, texts) == 1


def typeset(text, size=44):
    page = Image.new("L", (size * (len(text) + 2), 3 * size), 245)
    ImageDraw.Draw(page).text((size, size), text, 20, font_size=size)
    return page


def test_print_dates_and_times_are_read_and_words_are_no_digits(reader):
    texts = ["14/07/2045", "20:46", "0123456789", "-3.50", "Total", "Name"]
    read = reader.predict([typeset(text) for text in texts]).tolist()
    assert read[:4] == texts[:4]
    assert [set(text) for text in read[4:]] == [{"?"}] * 2


def test_a_ring_and_a_box_for_each_digit_are_no_part_of_the_number(reader, write_text):
    ringed, boxed = write_text("5"), write_text("4072")
    ImageDraw.Draw(ringed).ellipse([18, 24, 90, 98], outline="black", width=2)
    for x in range(36, 170, 36):
        ImageDraw.Draw(boxed).rectangle([x, 30, x + 36, 90], outline="black")
    assert reader.predict([ringed, boxed]).tolist() == ["5", "4072"]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_picture_is_read_with_boxes_where_its_numbers_lie(
    reader, write_text, angle
):
    page = ImageOps.expand(write_text("2374"), (0, 0, 200, 150), "white")
    page = page.rotate(angle, expand=True)
    (number,) = reader.read([page])[0].numbers
    assert number.text == "2374"
    assert number.box == pytest.approx(ImageOps.invert(page).getbbox(), abs=20)


@pytest.mark.parametrize("form", ["image", "array", "jpg", "pdf"])
def test_small_writing_on_a_scan_of_300_dots_an_inch(
    reader, write_text, form, tmp_path
):
    page = Image.new("L", (2480, 3508), 255)
    page.paste(write_text("4072", 16), (1200, 2000))
    picture = {"image": page, "array": np.asarray(page)}.get(
        form, tmp_path / f"a.{form}"
    )
    if isinstance(picture, Path):
        page.save(picture, resolution=300)
    assert reader.predict([picture]).tolist() == ["4072"]


def test_a_number_that_is_cut_tightly_is_read_whole(reader, write_text):
    texts = ["24", "170", "51", "3.25"]
    pages = [write_text(text) for text in texts]
    assert (
        reader.score([p.crop(ImageOps.invert(p).getbbox()) for p in pages], texts) == 1
    )


@pytest.mark.filterwarnings("ignore:.*is blank")
def test_grainy_paper_of_any_size_is_blank(reader):
    rng = np.random.default_rng(0)
    papers = [
        gaussian_filter(rng.normal(180, 12, (side, side)), blur).astype(np.uint8)
        for side in (28, 60, 200, 700)
        for blur in (0, 1, 2)
    ]
    assert set(reader.predict(papers)) == {""}
    assert set(load_pretrained().predict(papers)) == {-1}


def test_bytes_and_open_files_are_pictures(reader, write_text):
    write_text("25").save(stream := io.BytesIO(), "PNG")
    write_text("7").save(digit := io.BytesIO(), "PDF")
    position, content = stream.tell(), stream.getvalue()
    assert (
        reader.predict([stream, content, bytearray(content), stream]).tolist()
        == ["25"] * 4
    )
    assert (stream.tell(), reader.predict(content).tolist()) == (position, ["25"])
    assert load_pretrained().predict([digit, *read_pages(digit)]).tolist() == [7, 7]
    with pytest.raises(ValueError, match="Picture 0 is not a picture"):
        reader.predict([b"no picture"])
    with pytest.raises(ValueError, match='"rb"'):
        reader.predict([io.StringIO("text")])
