"""The code in the README and the manual runs, and the command reference is whole."""

import re
from pathlib import Path

import pandas as pd
import pytest

from skdigits import list_models
from skdigits.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]

# What each page's examples have to print.
PRINTED = {
    "README.md": r"ScratchCNNClassifier.* 0\.9[5-9].*1967\n25\.4",
    "backpropagation.md": r"^True\n",
    "comparing.md": r"svm +0\.98.*linear +0\.97.*True",
    "cores.md": r"^(0\.99|1\.0)",
    "data.md": r"^\(450, 64\) uint8",
    "estimators.md": r"^0\.9[6-9].*\(1797, 128\)",
    "keras.md": r"^\[0 1 2 3 4\]\n\(1797, 64\)",
    "layers.md": r"output +\(10,\) +1290",
    "model-files.md": r"^\[0 1 2 3 4\]",
    "plots.md": r"^$",
    "getting-started.md": r"^0\.9[7-9]\d*\n\[2 0 4 9 4\]",
    "inspecting.md": r"seem wrong: \d\n.*42 +6 +1 .*\(5, 64\)",
    "kaggle.md": r"copy a training image: 5.*Their average: 0\.9",
    "numbers.md": r"1967\n25\.4.*'1967' 0 \(\d+, ",
    "deploying.md": r"\['1967\\n25\.4', '7'\].*\[7\]",
    "tables.md": r"\(3, 3\).*12\.5.*23",
    "pictures.md": r"^\[7\]",
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_print_what_their_pages_say(
    page, tmp_path, monkeypatch, write, write_text, write_table, digits, capsys
):
    monkeypatch.chdir(tmp_path)
    for digit in (3, 7):
        Path(f"my_digits/{digit}").mkdir(parents=True)
        write(digit).save(f"my_digits/{digit}/photo.jpg")
    write(7).save("photo.jpg")
    write_text("1967\n25.4").save("page.jpg")
    write_table([["Day", "Rain", "Wind"], ["4", "12.5", "7"], ["5", "", "23"]]).save(
        "sheet.jpg"
    )
    table = pd.DataFrame(digits[0]).add_prefix("pixel")
    table.assign(label=digits[1]).to_csv("train.csv", index=False)
    table[:5].to_csv("test.csv", index=False)
    namespace = {}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(block, namespace)
    printed = capsys.readouterr().out
    assert re.search(PRINTED[page.name], printed, re.S), printed
    assert Path("mistakes.png").exists() == (page.name == "plots.md")


@pytest.mark.parametrize(
    "command",
    ["audit", "compare", "train", "tune", "evaluate", "predict", "tables", "export"],
)
def test_every_option_is_in_the_command_reference(command, capsys, monkeypatch):
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "3")
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    page = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert {option for option in options if f"`{option}" not in page} == set()


def test_every_model_is_in_the_catalogue_page():
    page = (ROOT / "docs" / "catalogue.md").read_text("utf-8")
    assert [name for name in list_models() if f"`{name}`" not in page] == []
