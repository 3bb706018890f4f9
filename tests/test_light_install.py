"""Without TensorFlow and Keras, everything but training a Keras classifier works."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_its_requirements_are_the_dependencies_without_keras():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    heavy = "keras", "scikeras", "tensorflow"
    listed = (ROOT / "requirements-light.txt").read_text().splitlines()[1:]
    assert listed == [d for d in project["dependencies"] if not d.startswith(heavy)]


def test_a_keras_file_predicts_on_numpy_and_fitting_says_what_to_install(
    python, tmp_path
):
    code = """
import json, sys, pathlib
sys.modules.update(tensorflow=None, keras=None, scikeras=None)
import skdigits
from sklearn.datasets import load_digits
X, y = load_digits(return_X_y=True)
data, copy = map(pathlib.Path, sys.argv[1:])
model = skdigits.load_model(data / "v2_cnn_fast.skdigits")
expected = json.loads((data / "v2_probabilities.json").read_text())["cnn_fast"]
skdigits.save_model(model, copy)
print(abs(skdigits.load_model(copy).predict_proba(X[:2]) - expected).max() < 1e-4)
for learn in (model.fit, model.partial_fit):
    try:
        learn(X, y)
    except ImportError as error:
        print("pip install tensorflow scikeras" in str(error))
"""
    assert (
        python(code, ROOT / "tests" / "data", tmp_path / "copy").split() == ["True"] * 3
    )
