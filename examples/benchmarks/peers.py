"""The networks that ours are measured against. PyTorch and skorch are optional."""

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler

from skdigits import architecture


def default_mlp(seed):
    return make_pipeline(MinMaxScaler(), MLPClassifier(random_state=seed))


class TutorialConvnet:
    """The small convnet that Keras tutorials start with, in plain Keras."""

    def __init__(self, seed):
        self.seed = seed

    def fit(self, X, y):
        import keras

        keras.utils.set_random_seed(self.seed)
        layers = [keras.Input((28, 28, 1))]
        for filters in (32, 64):
            layers += [keras.layers.Conv2D(filters, 3, activation="relu")]
            layers += [keras.layers.MaxPooling2D()]
        layers += [keras.layers.Flatten(), keras.layers.Dropout(0.5)]
        layers += [keras.layers.Dense(10, activation="softmax")]
        self.model = keras.Sequential(layers)
        self.model.compile(
            "adam", "sparse_categorical_crossentropy", metrics=["accuracy"]
        )
        self.model.fit(
            self.images(X),
            y,
            batch_size=128,
            epochs=15,
            validation_split=0.1,
            verbose=0,
        )

    def score(self, X, y):
        return self.model.evaluate(self.images(X), y, verbose=0)[1]

    def images(self, X):
        return X.reshape(-1, 28, 28, 1).astype("float32") / 255


def torch_layers(network):
    """Return an Architecture's layers in PyTorch, which pads both sides alike."""
    import torch
    from torch import nn

    def translate(layer, shape):
        match layer:
            case architecture.Convolution():
                pad = [after for _, after in layer.margins(shape)]
                return nn.Conv2d(
                    shape[2], layer.filters, *layer.window, pad, bias=layer.bias
                )
            case architecture.Dense():
                return nn.Linear(shape[0], layer.units, layer.bias)
            case architecture.MaxPooling():
                return nn.MaxPool2d(layer.window)
            case architecture.BatchNorm():
                return (nn.BatchNorm2d if len(shape) == 3 else nn.BatchNorm1d)(
                    shape[-1]
                )
            case architecture.Activation():
                return nn.ReLU(inplace=True)
        return nn.Flatten()

    layers = map(translate, network.layers, network.shapes)
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


class TorchTwin:
    """One of our fitted CNNs again, in PyTorch: channels last, with fused Adam."""

    def __init__(self, ours, seed):
        self.ours, self.seed = ours, seed

    def images(self, X):
        import torch

        network = self.ours.architecture_
        factor, offset = network.scaling
        rows = torch.from_numpy(X).float().mul_(factor).add_(offset)
        return rows.view(-1, *network.input_shape).permute(0, 3, 1, 2)

    def fit(self, X, y):
        import torch

        torch.manual_seed(self.seed)
        ours, labels = self.ours, torch.from_numpy(y)
        self.net = torch_layers(ours.architecture_)
        adam = torch.optim.Adam(self.net.parameters(), ours.learning_rate, fused=True)
        loss = torch.nn.CrossEntropyLoss(label_smoothing=ours.label_smoothing)
        for _ in range(ours.n_iter_):
            for rows in torch.randperm(len(X)).split(ours.batch_size):
                adam.zero_grad()
                loss(self.net(self.images(X[rows.numpy()])), labels[rows]).backward()
                adam.step()
        return self

    def predict(self, X, batch_size=500):
        import torch

        self.net.eval()
        with torch.inference_mode():
            parts = [self.net(part) for part in self.images(X).split(batch_size)]
        return torch.cat(parts).argmax(1).numpy()

    def score(self, X, y):
        return np.mean(self.predict(X) == y)


def tutorial_module(dropout=0.5):
    import torch
    from torch import nn

    layers = []
    for n_in, n_out in ((1, 32), (32, 64)):
        layers += [nn.Conv2d(n_in, n_out, 3), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Dropout(dropout), nn.Linear(1600, 10)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def as_torch_images(X):
    return X.reshape(-1, 1, 28, 28).astype("float32") / 255


def skorch_tutorial():
    """Return the tutorial convnet's layers in skorch, for five epochs."""
    import torch
    from skorch import NeuralNetClassifier

    net = NeuralNetClassifier(
        tutorial_module,
        criterion=torch.nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        optimizer__fused=True,
        lr=0.001,
        max_epochs=5,
        batch_size=128,
        iterator_train__shuffle=True,
        train_split=None,
        verbose=0,
    )
    return make_pipeline(FunctionTransformer(as_torch_images), net)
