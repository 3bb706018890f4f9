import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skdigits import load_pretrained
from skdigits.cli import main
from skdigits.reading._ctc import log_probability
from skdigits.reading._lines import SYMBOLS, encode
from skdigits.reading._patterns import Pattern


def read(picture, pattern):
    return load_pretrained("numbers").set_params(pattern=pattern).read([picture])[0]


@given(st.sampled_from([r"[01]{2}", r"1\d?", r"0|12"]), st.integers(0, 99))
def test_the_search_finds_the_likeliest_text_that_fits(source, seed):
    p = np.zeros((4, len(SYMBOLS)))
    p[:, :4] = np.random.default_rng(seed).dirichlet([1] * 4, 4)
    texts = ["".join(t) for n in (1, 2) for t in product("012", repeat=n)]
    best = max(
        (text for text in texts if re.fullmatch(source, text)),
        key=lambda text: log_probability(p[None], np.array([encode(text)])),
    )
    assert best in Pattern(source).likeliest(p, np.zeros(4, bool))


def test_a_picture_that_fits_stays_sure_and_the_pattern_chooses_the_mark(write_text):
    reading = read(write_text("11,5"), r"\d\d\.\d")
    assert (reading.text, reading.confidence > 0.9) == ("11.5", True)


@pytest.mark.parametrize("pattern", [r"\d\d", r"2\d{3}", r"\d\.\d", "[a-z]+"])
def test_a_picture_that_says_something_else_is_in_doubt(write_text, pattern):
    assert read(write_text("1967"), pattern).confidence < 0.1


def test_each_number_of_a_page_has_to_fit(write_text):
    assert read(write_text("12 345\n68"), r"\d{2,3}").text == "12 345\n68"


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(1", "no regular expression"),
        (r"((\d{99}){99}){99}", "very long"),
        (7, "pattern"),
    ],
)
def test_a_bad_pattern_is_named(write_text, pattern, cause):
    with pytest.raises(ValueError, match=cause):
        read(write_text("12"), pattern)


def test_the_command_takes_a_pattern(write_text, tmp_path, capsys):
    write_text("11,5").save(path := tmp_path / "cell.png")
    assert main(["predict", str(path), "--pattern", r"\d+\.\d"]) == 0
    assert "11.5" in capsys.readouterr().out
