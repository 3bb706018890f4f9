import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import psutil
import pytest
from PIL import Image

from skdigits import list_models, load_model, make_model, save_model

COMMAND = [sys.executable, "-m", "skdigits"]


def test_compare_needs_no_arguments_and_prints_no_chatter():
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TF_")}
    done = subprocess.run(
        [*COMMAND, "compare", "--quiet", "--cv", "2", "--jobs", "2"],
        capture_output=True,
        text=True,
        env=environment,
        check=True,
    )
    assert done.stderr == ""
    rows = dict(line.split()[:2] for line in done.stdout.splitlines()[3:7])
    assert rows.keys() == {"logistic", "scratch", "scratch_cnn_fast", "cnn_fast"}
    assert min(float(mean.rstrip("%")) for mean in rows.values()) > 90


def test_compare_with_a_test_set_and_a_report(run):
    table = pd.read_csv("train.csv")
    table[:90].to_csv("other.csv", index=False)
    table[80:].to_csv("train.csv", index=False)
    status, out, _ = run(
        "compare train.csv --models logistic,scratch --test other.csv --report r.html"
    )
    assert (status, "test vs best" in out) == (0, True)
    assert "10 test images are training images, and are left out" in out
    assert Path("r.html").read_text().count('src="data:image/png') == 2


def test_models_lists_and_describes(run):
    assert [line.split()[0] for line in run("models")[1].splitlines()] == list_models()
    assert "37,962 parameters" in run("models cnn_small")[1]


def test_from_training_table_to_submission(run, digits):
    options = (
        "--set epochs=40 --set hidden_layer_sizes=32,16 --set augmentation__shift=0"
    )
    status, _, progress = run(f"train train.csv --model scratch --out m {options}")
    assert (status, "100%" in progress) == (0, True)
    assert load_model("m")[-1].hidden_layer_sizes == (32, 16)
    Path("out.csv").write_text("to be replaced")
    assert run("predict test.csv --model m --out out.csv")[0] == 0
    submission = pd.read_csv("out.csv")
    assert submission["ImageId"].tolist() == list(range(1, 51))
    assert np.mean(submission["Label"] == digits[1][:50]) > 0.9
    assert run("predict test.csv --model m")[1] == Path("out.csv").read_text()
    out = run("evaluate train.csv --model m")[1]
    assert f"{load_model('m').score(*digits):.2%} of 450 images (95% interval" in out


@pytest.mark.parametrize("search", ["grid", "random", "halving"])
def test_tune_ranks_and_saves_the_best(run, digits, search):
    status, out, progress = run(
        f"tune train.csv --model scratch --search {search} --out m --report r.html "
        "--param learning_rate=1e-6,0.1 --param hidden_layer_sizes=(32,16),32"
    )
    assert (status, "100%" in progress) == (0, True)
    assert "(32, 16)" in out
    assert load_model("m")[-1].learning_rate == 0.1
    assert Path("r.html").read_text().count("<img") == 2


def test_pictures_are_read_even_when_one_is_broken(run, write):
    write(3).save("=a.jpg")
    Image.new("L", (99, 99)).save("b.png")
    Path("c.png").write_text("no picture")
    status, out, err = run("predict c.png =a.jpg b.png")
    assert (status, err.count("\n"), "c.png" in err) == (1, 1, True)
    assert out.startswith("=a.jpg: 3 (")
    assert out.endswith("b.png: blank\n")
    assert run("predict =a.jpg b.png --out o.csv")[0] == 0
    lines = Path("o.csv").read_text().splitlines()
    assert (lines[1][:12], lines[2]) == ("'=a.jpg,3,0.", "b.png,blank,")


def test_fine_tuning_on_a_folder(run, write):
    for digit in (2, 4):
        Path(f"own/{digit}").mkdir(parents=True)
        write(digit).save(f"own/{digit}/a.png")
    assert run("train own --model pretrained --out m --quiet")[0] == 0
    assert "100.00% of 2 images" in run("evaluate own --model m")[1]


@pytest.mark.parametrize("name", ["logistic", "scratch_classic"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda X: X / 16, "scale 0-1, but"),
        (lambda X: X * 15, "scale 0-255, but"),
        (lambda X: 16 - X, "polarity"),
        (lambda X: X[:, :49], "7x7, but the model was trained on 8x8"),
    ],
)
def test_other_form_of_data_is_named(run, digits, name, change, cause):
    save_model(make_model(name).fit(*digits), "m")
    np.savez("other.npz", x=change(digits[0]), y=digits[1])
    for line in (
        "predict other.npz --model m",
        "evaluate other.npz --model m",
        "compare train.csv --test other.npz",
    ):
        status, out, err = run(line)
        assert (status, out) == (1, "")
        assert cause in err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train missing.csv --out m", "missing.csv: No such file"),
        ("train test.csv --out m", "has no labels"),
        ("train train.csv --out ./train.csv", "one of the inputs"),
        ("train train.csv --out nowhere/m --set epochs=0", "Cannot write nowhere/m"),
        ("train train.csv --out .", "is a folder"),
        ("train train.csv --out m --set epoch=3", "Did you mean 'epochs'"),
        ("train train.csv --out m --set epochs", "expected name=value"),
        (
            "train train.csv --out m --model scratch --set epochs=0",
            "'epochs' parameter",
        ),
        ("tune train.csv --out m --model scratch --param epochs=0 --quiet", "'epochs'"),
        ("tune train.csv --out m --report m --model scratch", "Two outputs"),
        ("compare --models cnm", "Did you mean 'cnn'"),
        ("evaluate train.csv --model test.csv", "not a skdigits model"),
        ("predict test.csv --model train.csv --out train.csv", "one of the inputs"),
        ("predict", "required"),
        ("predict test.csv --out x.xlsx", "no .xlsx file. Name it x.csv"),
        ("predict test.csv --out x.csv.gz", "no .gz file"),
        ("train train.csv --out m.onnx", "Name it m.skdigits"),
        ("compare --report r.pdf", "Name it r.html"),
        ("predict test.csv --out train.csv", "it holds images"),
        ("predict test.csv --model a --model b", "--model is given twice"),
        ("compare --model scratch --model logistic", "given twice"),
        ("train train.csv --out m --set epochs=1 --set epochs=2", "epochs twice"),
        ("tune train.csv --out m --model cnn --set epochs=1 --param epochs=2", "both"),
        ("compare --test-labels train.csv", "needs --test"),
        ("train *.csv --out m", "fits 2 paths"),
    ],
)
def test_errors_are_one_line_and_touch_no_file(run, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, err = run(line)
    assert status in (1, 2)
    assert err.count("\n") == 1
    assert cause in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_implied_inputs_are_never_overwritten(run, write):
    for name in ("a-images-idx3-ubyte", "a-labels-idx1-ubyte"):
        Path(name).write_bytes(b"\0\0")
    write(3).save("photo.png")
    os.link("train.csv", "alias.csv")
    for line in (
        "train a-images-idx3-ubyte --out a-labels-idx1-ubyte",
        "predict . --out photo.png",
        "predict train.csv --out alias.csv",
    ):
        assert "one of the inputs" in run(line)[2]


def test_labels_stay_text_in_the_report(run, digits):
    labels = np.where(digits[1] > 4, "<script>alert(1)</script>", r"$\frac{$")
    np.savez("odd.npz", x=digits[0], y=labels)
    assert run("train odd.npz --model scratch --out m --set epochs=1")[0] == 0
    assert run("evaluate odd.npz --model m --report r.html")[0] == 0
    page = Path("r.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "http" not in page.split("<img")[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_cleanly(run):
    line = "train train.csv --model scratch --set epochs=99999 --out m"
    with subprocess.Popen(
        [*COMMAND, *line.split()],
        stderr=subprocess.PIPE,
        # A background job inherits a shell's order to ignore the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stderr.read(200)
        process.send_signal(signal.SIGINT)
        err = process.stderr.read().decode(errors="replace")
    assert process.returncode == 130
    assert err.endswith("skdigits: error: interrupted\n")
    assert "Traceback" not in err
    assert not Path("m").exists()


def test_repeated_param_tries_both_values(run):
    line = (
        "tune train.csv --model scratch --out m --param dropout=0 --param dropout=0.1"
    )
    rows = run(f"{line} --set epochs=1")[1].splitlines()[3:5]
    assert sorted(row.split()[1] for row in rows) == ["0", "0.1"]


def test_export_writes_onnx(run, digits):
    save_model(make_model("logistic").fit(*digits), "m")
    assert "rows of 64 raw pixels" in run("export m --out m.onnx")[1]
    assert onnx.load("m.onnx").graph.output[-1].name == "probabilities"
    assert "one of the inputs" in run("export m --out m")[2]


def test_help_and_a_photo_load_nothing_that_they_do_not_need(python, write, tmp_path):
    write(3).save(tmp_path / "photo.jpg")
    code = """
import sys
from skdigits.cli import main, _parser
_parser.build_parser()
print("numpy" in sys.modules)
main(["predict", sys.argv[1]])
print({"tensorflow", "matplotlib", "sklearn.ensemble"} & set(sys.modules))
"""
    first, answer, last = python(code, tmp_path / "photo.jpg").splitlines()
    assert (first, answer.split()[1], last) == ("False", "3", "set()")


def test_ctrl_c_during_an_import_prints_no_traceback():
    code = """
import os, signal, sys
class Interrupts:
    def find_spec(self, name, *_):
        if name == "numpy":
            os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupts())
from skdigits.cli import main
sys.exit(main(["models"]))
"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, check=False
    )
    assert (done.returncode, done.stderr) == (130, b"skdigits: error: interrupted\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_sigterm_ends_the_workers_too(tmp_path):
    line = (
        f"compare --models scratch_classic --cv 99 --jobs 2 --quiet --cache {tmp_path}"
    )
    with subprocess.Popen([*COMMAND, *line.split()]) as process:
        while not list(tmp_path.glob("*.npz")) and process.poll() is None:
            time.sleep(0.02)
        workers = psutil.Process(process.pid).children()
        process.terminate()
    assert (process.returncode, len(workers) >= 2) == (143, True)
    alive = psutil.wait_procs(workers, timeout=10)[1]
    assert [own for own in alive if own.status() != psutil.STATUS_ZOMBIE] == []
