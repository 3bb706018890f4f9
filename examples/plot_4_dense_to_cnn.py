"""
From a dense network to the best CNN
====================================

The second reference study, in small. Each recipe is only a setting of the
estimators' parameters. The benchmarks page has the scores measured on real MNIST.
"""

# %%
# The steps are a dense network; convolutions; augmentation; batch normalisation with
# more filters; and the tuned ``cnn``, which adds Muon, a falling learning rate and
# label smoothing. Few epochs keep this example short, and the running statistics of
# batch normalisation adapt faster than in the original recipes.
import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

from skdigits import compare_models, make_model
from skdigits.plotting import ComparisonDisplay, DigitGridDisplay, TradeoffDisplay

X, y = load_digits(return_X_y=True)
names = ["dense", "cnn_small", "cnn_augmented", "cnn_batchnorm32", "cnn"]
short = {"epochs": 12, "batch_norm_momentum": 0.9, "random_state": 0}
models = {name: make_model(name, **short) for name in names}
print(models["cnn_batchnorm32"]["classifier"].summary(image_shape=(8, 8)))

# %%
# The recipes differ in several things at once, so a gap cannot be credited to any one
# of them. And the reference recipes were made for 30 times as many images.
result = compare_models(models, X, y, cv=3)
_, (left, right) = plt.subplots(ncols=2, figsize=(11, 3.6), layout="constrained")
ComparisonDisplay.from_comparison(result, ax=left)
_ = TradeoffDisplay.from_comparison(result, ax=right)

# %%
# These are the first layer's filters in ``cnn``. The catalogue's ``cnn_best`` averages
# several networks like it.
DigitGridDisplay.from_weights(models["cnn"].fit(X, y))
plt.show()
