import pandas as pd
import pytest

from skdigits.cli import main


@pytest.fixture
def run(capsys, monkeypatch, tmp_path, digits):
    """Runs a command line in a folder that has train.csv and test.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "3")
    frame = pd.DataFrame(digits[0]).add_prefix("pixel")
    frame.assign(label=digits[1]).to_csv("train.csv", index=False)
    frame[:50].to_csv("test.csv", index=False)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
