"""
Audit a data set
================

Spoil a clean data set in three ways, and let ``audit_data`` find the damage.
"""

# %%
# Twelve labels are changed, one image is copied a pixel to the right, and two are
# replaced by a blank and by noise.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from skdigits import audit_data
from skdigits.plotting import DigitGridDisplay

digits = load_digits()
images, y = digits.images, digits.target
y[100:1300:100] = (y[100:1300:100] + 4) % 10
images[1500], y[1500] = np.roll(images[20], 1, axis=1), y[20]
images[1600], images[1700] = 0, np.random.default_rng(0).integers(17, size=(8, 8))

audit = audit_data(images, y)
print(audit)

# %%
# The most doubtful labels come first, each with the likelier one.
worst = audit.labels.head(16)
DigitGridDisplay.from_predictions(
    images[worst.index], worst["label"], worst["likelier"]
)
plt.show()

# %%
# So do the strangest images. The copy is paired with its original.
print(audit.duplicates)
DigitGridDisplay.from_predictions(images[audit.outliers.index[:8]])
plt.show()
