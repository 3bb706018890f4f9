"""The Keras engine and the scikeras bridge: the only package that imports Keras."""
