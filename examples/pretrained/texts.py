"""What people write on forms: numbers, dates, times, fractions and words."""

import re

import numpy as np
from fonts import IDEOGRAPHS

# Letters by their frequency, and those that no reader takes for a digit.
_LETTERS = list("eeeeetttaaaaoooiiinnnsssrrrhhllddccuummwfgyppbvkxjqz")
_PLAIN = "AEFHKMNPRTUVWXYacdefhkmnprtuvwxy"
_UNITS = ["kg", "g", "cm", "mm", "m", "ml", "%", "h", "am", "pm", "th", "V", "mA"]


def label_of(text):
    """Return what the reader should say, which is "?" for each other mark."""
    return re.sub(r"[^0-9.,\-/:½]", "?", text)


def digits(rng, length):
    return "".join(map(str, rng.integers(10, size=length)))


def number(rng, length=None):
    """Return a number as people write them: some with zeros, marks or a letter."""
    odds = [0.22, 0.24, 0.21, 0.15, 0.11, 0.045, 0.015, 0.01]
    length = length or rng.choice(8, p=odds) + 1
    marks = list(digits(rng, length))
    if length > 2 and rng.random() < 0.2:
        count = rng.integers(2, min(length, 5))
        marks[-count:] = "0" * count
    elif length > 1 and rng.random() < 0.04:
        marks = marks[:1] * length
    if length > 1 and rng.random() < 0.15:
        marks[0] = "1"
    if rng.random() < (0.2 if length == 1 else 0.02):
        marks[rng.integers(length)] = "?"
    if length > 1 and rng.random() < 0.4:
        is_thousands = length > 3 and rng.random() < 0.5
        place = length - 3 if is_thousands else rng.integers(1, length)
        marks.insert(place, rng.choice(list(".....,,,,-")))
    elif length < 4 and rng.random() < 0.1:
        marks.insert(0, "-" if length == 1 or rng.random() < 0.3 else ".")
    ending = rng.choice(["", ".", "-", ".-", ","], p=[0.9, 0.05, 0.025, 0.015, 0.01])
    return "-" * (rng.random() < 0.015 and marks[0] != "-") + "".join(marks) + ending


def date(rng):
    day, month = (f"{rng.integers(1, n):0{rng.integers(1, 3)}}" for n in (32, 13))
    year = digits(rng, 2) if rng.random() < 0.6 else str(rng.integers(1900, 2100))
    if rng.random() < 0.3:  # A score out of so many, or a day without its year.
        return f"{rng.integers(100)}/{rng.integers(10, 101)}"
    parts = (day, month, year) if rng.random() < 0.8 else (year, month, day)
    return rng.choice(list("////-.")).join(parts)


def time_of_day(rng):
    hour = f"{rng.integers(24):0{rng.integers(1, 3)}}"
    rest = rng.integers(60, size=1 + (rng.random() < 0.12))
    return ":".join([hour, *(f"{n:02}" for n in rest)])


def fraction(rng):
    whole = digits(rng, rng.choice(3, p=[0.15, 0.72, 0.13]))
    return whole + rng.choice(list("½¼¾"), p=[0.9, 0.05, 0.05])


def word(rng, longest=7):
    """Return letters that look like a word, and not like a number."""
    if rng.random() < 0.06:
        return "".join(rng.choice(list(IDEOGRAPHS[::97]), rng.integers(1, 4)))
    letters = list(rng.choice(_LETTERS, rng.integers(2, longest + 1)))
    case = [str.lower, str.capitalize, str.capitalize, str.upper][rng.integers(4)]
    text = case("".join(letters))
    return (
        text if np.isin(list(text), list(_PLAIN)).mean() > 0.4 else word(rng, longest)
    )


def with_letters(rng):
    if rng.random() < 0.6:
        return number(rng, rng.integers(1, 4)).rstrip(".,-") + rng.choice(_UNITS)
    return rng.choice(list(_PLAIN[:15] + "#$+")) + digits(rng, rng.integers(1, 4))


def random_text(rng):
    kinds = number, date, time_of_day, fraction, word, with_letters
    return kinds[rng.choice(6, p=[0.75, 0.06, 0.03, 0.075, 0.073, 0.012])](rng)
