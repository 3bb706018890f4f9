"""
An activation of your own
=========================

Add an activation to the NumPy network, check its gradient, and search its parameter.
"""

# %%
# An activation has a ``value`` and a ``slope``. Inheriting from ``BaseEstimator`` makes
# the constructor's arguments parameters that scikit-learn can search.
import matplotlib.pyplot as plt
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV

from skdigits import ScratchNetClassifier
from skdigits.architecture import Activation
from skdigits.plotting import SearchDisplay
from skdigits.scratch import check_gradient


class Swish(BaseEstimator):
    def __init__(self, beta=1.0):
        self.beta = beta

    def value(self, z):
        return z * expit(self.beta * z)

    def slope(self, z, a):
        return self.beta * a + expit(self.beta * z) * (1 - self.beta * a)


print(f"Largest relative error: {check_gradient([Activation(Swish(2.0))]):.1e}")

# %%
# A slope that forgets the product rule still trains, only worse. The check catches it.


class Hasty(Swish):
    def slope(self, z, a):
        return expit(self.beta * z)


try:
    check_gradient([Activation(Hasty())])
except AssertionError as error:
    print(error)

# %%
# With a small ``beta`` the network is nearly linear; with a large one it has ReLUs.
net = ScratchNetClassifier((64,), activation=Swish(), epochs=15, random_state=0)
grid = {"activation__beta": [0.01, 0.3, 1, 10], "optimizer": ["adam", "muon"]}
search = GridSearchCV(net, grid, cv=3).fit(*load_digits(return_X_y=True))
SearchDisplay.from_estimator(search)
plt.show()
