"""
Why did it err?
===============

Three views of a network's mistakes: the ink that misled it, the training images that it
took them for, and what its first layer sees.
"""

# %%
# A network that has seen few images makes enough mistakes to look at. The digits are
# enlarged to make the pictures clearer.
import matplotlib.pyplot as plt
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

from skdigits import make_model
from skdigits.plotting import DigitGridDisplay

digits = load_digits()
images, y = zoom(digits.images, (1, 3, 3), order=1), digits.target
model = make_model("scratch_cnn_fast", random_state=0).fit(images[:500], y[:500])
wrong = model.predict(images) != y

# %%
# Red ink speaks for the network's answer, and blue ink against it.
DigitGridDisplay.from_attributions(model, images[wrong], y[wrong], n_images=16)
plt.show()

# %%
# Each row starts with a mistake, followed by the nearest training images.
DigitGridDisplay.from_neighbours(
    model, images[wrong], images[:500], y[:500], n_images=4
)
plt.show()

# %%
# Each filter of the first convolution answers to strokes of its own direction.
DigitGridDisplay.from_feature_maps(model, images[0], layer="conv_1")
plt.show()
