"""Openly licensed fonts, as the outlines and the middle lines of their characters.

Run this with a folder's name to download them from Fontsource, which needs npm.
"""

import json
import string
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.morphology import skeletonize

PRINT = [
    "abel",
    "alegreya-sans",
    "anonymous-pro",
    "archivo",
    "archivo-narrow",
    "arimo",
    "arvo",
    "assistant",
    "barlow",
    "barlow-condensed",
    "bitter",
    "bodoni-moda",
    "cabin",
    "caladea",
    "carlito",
    "comic-neue",
    "courier-prime",
    "cousine",
    "crimson-text",
    "dejavu-mono",
    "dejavu-sans",
    "didact-gothic",
    "eb-garamond",
    "exo-2",
    "fira-sans",
    "gelasio",
    "ibm-plex-mono",
    "ibm-plex-sans",
    "ibm-plex-serif",
    "inconsolata",
    "inter",
    "jost",
    "lato",
    "libre-baskerville",
    "libre-franklin",
    "lora",
    "merriweather",
    "montserrat",
    "nanum-gothic",
    "nanum-myeongjo",
    "noto-sans",
    "noto-serif",
    "nunito",
    "old-standard-tt",
    "open-sans",
    "oswald",
    "overpass",
    "poppins",
    "pt-sans",
    "pt-sans-narrow",
    "pt-serif",
    "questrial",
    "quicksand",
    "roboto",
    "roboto-condensed",
    "roboto-mono",
    "roboto-slab",
    "rokkitt",
    "source-sans-3",
    "source-serif-4",
    "special-elite",
    "tinos",
    "titillium-web",
    "work-sans",
]
HANDWRITING = [
    "aguafina-script",
    "alex-brush",
    "allison",
    "allura",
    "annie-use-your-telescope",
    "architects-daughter",
    "arizonia",
    "bad-script",
    "beth-ellen",
    "bilbo",
    "birthstone",
    "borel",
    "calligraffitti",
    "caveat",
    "cedarville-cursive",
    "charm",
    "chilanka",
    "clicker-script",
    "coming-soon",
    "covered-by-your-grace",
    "crafty-girls",
    "damion",
    "dancing-script",
    "dawning-of-a-new-day",
    "dekko",
    "delicious-handrawn",
    "delius",
    "edu-nsw-act-foundation",
    "edu-qld-beginner",
    "edu-sa-beginner",
    "edu-tas-beginner",
    "edu-vic-wa-nt-beginner",
    "engagement",
    "ephesis",
    "felipa",
    "fuzzy-bubbles",
    "gaegu",
    "gamja-flower",
    "give-you-glory",
    "gloria-hallelujah",
    "gochi-hand",
    "grape-nuts",
    "great-vibes",
    "handlee",
    "herr-von-muellerhoff",
    "hi-melody",
    "homemade-apple",
    "hurricane",
    "indie-flower",
    "ingrid-darling",
    "island-moments",
    "italianno",
    "itim",
    "just-another-hand",
    "just-me-again-down-here",
    "kalam",
    "klee-one",
    "kristi",
    "la-belle-aurore",
    "league-script",
    "licorice",
    "liu-jian-mao-cao",
    "long-cang",
    "loved-by-the-king",
    "ma-shan-zheng",
    "mali",
    "mansalva",
    "marck-script",
    "meddon",
    "meow-script",
    "mr-dafoe",
    "mr-de-haviland",
    "mrs-saint-delafield",
    "ms-madi",
    "mynerve",
    "nanum-brush-script",
    "nanum-pen-script",
    "neucha",
    "niconne",
    "norican",
    "nothing-you-could-do",
    "oooh-baby",
    "over-the-rainbow",
    "pangolin",
    "parisienne",
    "patrick-hand",
    "petit-formal-script",
    "pinyon-script",
    "playpen-sans",
    "playwrite-ar",
    "playwrite-au-qld",
    "playwrite-br",
    "playwrite-cz",
    "playwrite-de-sas",
    "playwrite-dk-loopet",
    "playwrite-es",
    "playwrite-fr-moderne",
    "playwrite-fr-trad",
    "playwrite-hr",
    "playwrite-id",
    "playwrite-in",
    "playwrite-it-trad",
    "playwrite-mx",
    "playwrite-nl",
    "playwrite-pl",
    "playwrite-pt",
    "playwrite-ro",
    "playwrite-us-trad",
    "playwrite-vn",
    "playwrite-za",
    "poor-story",
    "qwigley",
    "qwitcher-grypen",
    "reenie-beanie",
    "rochester",
    "rock-salt",
    "rouge-script",
    "ruthie",
    "sacramento",
    "satisfy",
    "schoolbell",
    "sedgwick-ave",
    "shadows-into-light",
    "shantell-sans",
    "short-stack",
    "single-day",
    "square-peg",
    "sriracha",
    "stalemate",
    "sue-ellen-francisco",
    "sunshiney",
    "swanky-and-moo-moo",
    "tangerine",
    "the-girl-next-door",
    "twinkle-star",
    "vibur",
    "vujahday-script",
    "waiting-for-the-sunrise",
    "walter-turncoat",
    "waterfall",
    "whisper",
    "yellowtail",
    "yomogi",
    "zen-kurenaido",
    "zeyada",
    "zhi-mang-xing",
]
#: Two of them lend their Chinese characters, which are never digits.
CHINESE = {"noto-sans-sc": "print", "long-cang": "hand"}
CHARACTERS = string.digits + string.ascii_letters + ".,-/:½¼¾%#?+=&$"
IDEOGRAPHS = "".join(map(chr, range(0x5000, 0x9000)))
_STYLES = ["400-normal", "700-normal", "400-italic"]
_LICENCES = {"OFL-1.1", "Apache-2.0", "MIT", "Bitstream-Vera"}
_SIZE = 130


class Character(NamedTuple):
    """Its ``outlines`` or ``points``, where digits run from y=-0.5 to 0.5."""

    outlines: list[np.ndarray]
    points: np.ndarray
    advance: float


def read_fonts(folder, kind):
    """Return the characters of each font of a ``kind``: "print" or "hand"."""
    paths = sorted(Path(folder, kind).glob("*.woff"))
    if not paths:
        raise FileNotFoundError(f"{folder} has no fonts. Run fonts.py {folder}.")
    return [_characters(path) for path in paths]


def _characters(path):
    font = ImageFont.truetype(path, _SIZE)
    boxes = [font.getbbox(digit, anchor="ls") for digit in string.digits]
    top, foot = np.median(boxes, axis=0)[[1, 3]]
    height, origin = foot - top, np.array([_SIZE, 2 * _SIZE])
    middle = origin + [0, (top + foot) / 2]

    def drawn(mark):
        image = Image.new("L", (3 * _SIZE, 3 * _SIZE))
        ImageDraw.Draw(image).text(tuple(origin), mark, 255, font, anchor="ls")
        return np.asarray(image) > 110

    missing, characters = drawn("\uffff"), {}
    for mark in CHARACTERS + IDEOGRAPHS[::97] * ("chinese" in path.name):
        if (inked := drawn(mark)).any() and (inked != missing).any():
            how = cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_L1
            outlines = cv2.findContours(inked.astype(np.uint8), *how)[0]
            points = np.argwhere(skeletonize(inked))[:, ::-1]
            characters[mark] = Character(
                [np.float32((outline[:, 0] - middle) / height) for outline in outlines],
                np.float32((points - middle) / height),
                font.getlength(mark) / height,
            )
    return characters


def download(folder):
    wanted = [(n, "print", "latin", _STYLES) for n in PRINT]
    wanted += [(n, "hand", "latin", _STYLES[:1]) for n in HANDWRITING]
    wanted += [(n, k, "chinese-simplified", _STYLES[:1]) for n, k in CHINESE.items()]
    with tempfile.TemporaryDirectory() as packed:
        packages = sorted({f"@fontsource/{name}@5" for name, *_ in wanted})
        subprocess.run(["npm", "pack", *packages], cwd=packed, check=True)
        for name, kind, script, styles in wanted:
            (path,) = Path(packed).glob(f"fontsource-{name}-5.*.tgz")
            Path(folder, kind).mkdir(parents=True, exist_ok=True)
            with tarfile.open(path) as package:
                about = json.load(package.extractfile("package/package.json"))
                if about["license"] not in _LICENCES:
                    raise ValueError(f"{name} has the licence {about['license']}.")
                for file in (f"{name}-{script}-{style}.woff" for style in styles):
                    if f"package/files/{file}" in package.getnames():
                        content = package.extractfile(f"package/files/{file}").read()
                        Path(folder, kind, file).write_bytes(content)


if __name__ == "__main__":
    download(sys.argv[1])
