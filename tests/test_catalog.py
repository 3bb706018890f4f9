import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import ParameterGrid, ParameterSampler

from skdigits import (
    list_models,
    load_model,
    make_model,
    param_distributions,
    param_grid,
    save_model,
)
from skdigits.datasets import read_digits

SIZES = {
    "scratch_classic": 24_790,
    "dense": 669_706,
    "cnn_small": 37_962,
    "cnn_augmented": 55_690,
    "cnn_batchnorm16": 59_210,
    "cnn_batchnorm32": 126_666,
    "cnn_l2": 126_666,
    "cnn_two_stage": 126_666,
    "cnn_full_data": 126_666,
}


@pytest.mark.parametrize(("name", "size"), SIZES.items())
def test_reference_models_have_their_published_size(name, size):
    assert make_model(name)["classifier"].summary()["parameters"].sum() == size


def test_batch_norm_recipe_has_its_layers_in_order():
    assert " ".join(make_model("cnn_batchnorm32")[-1].summary()["layer"]) == (
        "conv_1 conv_1_relu conv_1_norm "
        "conv_2 conv_2_pool conv_2_relu conv_2_dropout conv_2_norm "
        "conv_3 conv_3_pool conv_3_relu flatten conv_3_norm "
        "dense_1 dense_1_relu dense_1_dropout dense_1_norm output"
    )


def test_l2_recipe_penalises_the_first_kernel_only(digits):
    model = make_model("cnn_l2", epochs=1).fit(*digits)[-1].model_
    expected = 0.1 * (model.get_layer("conv_1").kernel.numpy() ** 2).sum()
    assert [float(loss) for loss in model.losses] == pytest.approx([expected], 1e-4)


@pytest.mark.parametrize("name", list_models())
def test_each_model_learns_and_survives_a_model_file(name, digits, tmp_path):
    short = {"logistic": {}, "scratch_classic": {"epochs": 25}}
    short |= {"cnn_best": {"n_estimators": 2, "epochs": 3}}
    params = short.get(name, {"epochs": 6})
    if "cnn" in name:
        params |= {"batch_norm_momentum": 0.8}
    if name == "cnn_two_stage":
        params |= {"final_epochs": 2}
    model = make_model(name, random_state=0, **params).fit(*digits)
    assert model.score(*digits) > 0.4
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(digits[0]), model.predict_proba(digits[0]))
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize("name", list_models())
def test_search_spaces_name_real_parameters(name):
    known = make_model(name).get_params().keys()
    candidates = [*ParameterGrid(param_grid(name))]
    candidates += ParameterSampler(param_distributions(name), 3, random_state=0)
    assert len(candidates) > 6
    assert all(candidate.keys() <= known for candidate in candidates)


def test_models_share_nothing():
    make_model("cnn", augmentation__rotation=77)
    assert make_model("cnn")[-1].augmentation.rotation != 77


def test_misspellings_get_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'cnn_fast'"):
        make_model("cnn-fast")
    with pytest.raises(ValueError, match="Did you mean 'epochs'"):
        make_model("cnn", epoch=3)


@pytest.mark.parametrize(("name", "floor"), [("scratch", 0.98), ("cnn_fast", 0.99)])
def test_quick_models_on_real_mnist(real_data, name, floor):
    X, y = read_digits(real_data / "mnist")
    model = make_model(name, random_state=0).fit(X[:50_000], y[:50_000])
    assert model.score(X[50_000:], y[50_000:]) > floor


def test_batch_norm_takes_a_value_for_each_layer():
    where = (None, "after_activation", "before_activation")
    layers = make_model("cnn_fast", batch_norm=where)[-1].summary().set_index("layer")
    assert " ".join(layers.index) == (
        "conv_1 conv_1_pool conv_1_relu conv_2 conv_2_relu flatten conv_2_norm "
        "dense_1 dense_1_norm dense_1_relu output"
    )
    # A layer has biases unless batch norm follows it at once.
    assert layers["parameters"][["conv_1", "dense_1"]].tolist() == [26 * 32, 768 * 128]
