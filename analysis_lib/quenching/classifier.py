"""The neural network that tells quenched galaxies from star-forming ones (Paper II, Section 3).

Keras defines, trains and stores the network. A trained one is a few small matrices, which NumPy applies, so
classifying does not wait for Keras to load.
"""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from analysis_lib.cosmology import distance_modulus

COLOUR_FEATURES = ("g-r", "r-i", "g-i")
ALL_FEATURES = (*COLOUR_FEATURES, "M_r", "redshift")
QUENCHED_BELOW = -11.0  # log10 of the specific star formation rate, per year
BATCH_SIZE = 64
STEPS_PER_CALL = 128


def is_quenched(galaxies: Mapping) -> np.ndarray:
    """The spectroscopic label: true where `log_ssfr` is below `QUENCHED_BELOW`."""
    return np.asarray(galaxies["log_ssfr"]) < QUENCHED_BELOW


def feature_matrix(galaxies: Mapping, features: Sequence[str], redshift: ArrayLike | None = None) -> np.ndarray:
    """One row per feature and one column per galaxy, each placed at `redshift` (by default its own).

    `M_r` is r minus the distance modulus, with no K-correction.
    """
    matrix = np.empty((len(features), len(galaxies["r"])), np.float32)
    for row, name in zip(matrix, features, strict=True):
        if name in COLOUR_FEATURES:
            row[:] = np.asarray(galaxies[name[0]]) - np.asarray(galaxies[name[2]])
        elif name in ALL_FEATURES:
            redshift = galaxies["redshift"] if redshift is None else redshift
            row[:] = np.asarray(galaxies["r"]) - distance_modulus(redshift) if name == "M_r" else redshift
        else:
            raise ValueError(f"{name!r} is not a feature: choose from {', '.join(ALL_FEATURES)}")
    return matrix


def _keras() -> Any:
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    return keras


def _layers(nodes: Sequence[int], dropout: float) -> list:
    layers = _keras().layers
    hidden = [layer for n in nodes for layer in (layers.Dense(n, activation="relu"), layers.Dropout(dropout))]
    return [*hidden, layers.Dense(1, activation="sigmoid")]


@dataclass(frozen=True)
class Classifier:
    """A trained network, with the mean and variance that standardised its training set."""

    features: tuple[str, ...]
    mean: np.ndarray
    variance: np.ndarray
    weights: list[np.ndarray]  # each layer's kernel, then its bias
    dropout: float

    def probability(self, galaxies: Mapping, redshift: ArrayLike | None = None) -> np.ndarray:
        """The probability that each galaxy is star-forming, if it lies at `redshift` (by default its own)."""
        signal = feature_matrix(galaxies, self.features, redshift)
        signal -= self.mean[:, None]
        signal /= np.sqrt(self.variance)[:, None]
        for kernel, bias in zip(self.weights[:-2:2], self.weights[1:-2:2], strict=True):
            signal = kernel.T @ signal
            signal += bias[:, None]
            np.maximum(signal, 0, out=signal)
        return expit(self.weights[-2][:, 0] @ signal + self.weights[-1])

    def quenched(self, galaxies: Mapping, redshift: ArrayLike | None = None) -> np.ndarray:
        """True where the galaxy is more likely quenched than not."""
        return self.probability(galaxies, redshift) < 0.5

    def save(self, path: str | Path) -> None:
        """Write a `.keras` model of standard layers. The first is the scaler; the input's name lists the features."""
        keras = _keras()
        inputs = keras.Input((len(self.features),), name=".".join(self.features))
        scaler = keras.layers.Normalization(mean=self.mean.tolist(), variance=self.variance.tolist())
        model = keras.Sequential([inputs, scaler, *_layers([len(b) for b in self.weights[1:-2:2]], self.dropout)])
        model.set_weights(self.weights)
        model.save(path)

    @classmethod
    def load(cls, path: str | Path) -> "Classifier":
        """Read a model that `save` wrote."""
        if not Path(path).is_file():
            raise FileNotFoundError(f"{path}: no such file")
        try:
            model = _keras().saving.load_model(path, compile=False)
            scaler, features = model.layers[0], tuple(model.get_config()["layers"][0]["config"]["name"].split("."))
            mean, variance = (np.ravel(moment).astype(np.float32) for moment in (scaler.mean, scaler.variance))
            classifier = cls(features, mean, variance, model.get_weights(), model.layers[-2].rate)
            classifier.probability({name: np.ones(1) for name in ("g", "r", "i", "redshift")})
        except (AttributeError, IndexError, KeyError, OSError, TypeError, ValueError) as error:
            raise ValueError(f"{Path(path).name} is not a .keras model written by the nnc chapter") from error
        return classifier


@functools.cache
def _compiled(n_features: int, nodes: tuple[int, ...], dropout: float) -> tuple[Any, Any]:
    """The network, and one compiled function that takes many steps of gradient descent in every fold at once."""
    keras = _keras()
    import jax

    network = keras.Sequential([keras.Input((n_features,)), *_layers(nodes, dropout)])

    def loss(weights: list, seeds: list, x: Any, y: Any) -> tuple:
        probability, seeds = network.stateless_call(weights, seeds, x, training=True)
        return keras.losses.binary_crossentropy(y[:, None], probability).mean(), seeds

    def step(state: tuple, batch: tuple) -> tuple:
        (weights, seeds), (x, y, rate) = state, batch
        slopes, seeds = jax.grad(loss, has_aux=True)(weights, seeds, x, y)
        return ([weight - rate * slope for weight, slope in zip(weights, slopes, strict=True)], seeds), None

    return network, jax.jit(jax.vmap(lambda state, batches: jax.lax.scan(step, state, batches)[0]))


def _initial_state(network: Any, folds: int, rng: np.random.Generator) -> tuple[list, list]:
    """Keras's default start (Glorot-uniform kernels, zero biases) and the seeds of the dropout, for each fold."""
    shapes = [tuple(variable.shape) for variable in network.trainable_variables]
    weights = [rng.uniform(-1, 1, (folds, *shape)) * np.sqrt(6 / sum(shape)) * (len(shape) == 2) for shape in shapes]
    seeds = [rng.integers(2**31, size=(folds, 2), dtype=np.uint32) for _ in network.non_trainable_variables]
    return [weight.astype(np.float32) for weight in weights], seeds


def train_folds(
    training: Mapping,
    folds: Sequence[np.ndarray],
    *,
    features: Sequence[str] = COLOUR_FEATURES,
    nodes: Sequence[int] = (8, 4),
    dropout: float = 0.2,
    learning_rate: float = 0.01,
    epochs: int = 10,
    min_steps: int = 10_000,
    seed: int = 0,
) -> list[Classifier]:
    """Train one network on each set of rows in `folds`, side by side. The defaults are the paper's.

    Parameters
    ----------
    training : Table
        With `log_ssfr`, and the magnitudes and redshifts that `features` need.
    nodes : sequence of int
        The width of each hidden layer.
    min_steps : int
        A sample too small to take this many steps in its `epochs` gets more passes, or it would stay half trained.
    """
    x, y = feature_matrix(training, features).T, ~is_quenched(training)
    if not (np.isfinite(x).all() and np.isfinite(training["log_ssfr"]).all()):
        raise ValueError("the training set has missing values: remove them with select_training")
    require_both_classes(training)
    rng = np.random.default_rng(seed)
    network, descend = _compiled(len(features), tuple(nodes), dropout)
    state = _initial_state(network, len(folds), rng)
    mean = np.stack([x[rows].mean(axis=0, dtype=float) for rows in folds]).astype(np.float32)
    variance = np.stack([x[rows].var(axis=0, dtype=float) + 1e-10 for rows in folds]).astype(np.float32)
    standard = np.ascontiguousarray((x - mean[:, None]) / np.sqrt(variance)[:, None])
    # Every call has the same shape, so one compilation serves any sample; steps past the epoch's end have no effect.
    passes = max(1, -(-min_steps * BATCH_SIZE // (epochs * max(map(len, folds)))))
    steps = -(-passes * max(map(len, folds)) // BATCH_SIZE)
    shape = (-(-steps // STEPS_PER_CALL), STEPS_PER_CALL, BATCH_SIZE)
    rates = np.float32(learning_rate) * (np.arange(shape[0] * shape[1]) < steps).reshape(shape[0], 1, -1)
    for _ in range(epochs):
        order = np.stack([np.resize(rng.permutation(np.tile(rows, passes)), shape) for rows in folds], axis=1)
        for rows, rate in zip(order, rates.repeat(len(folds), axis=1), strict=True):
            batches = np.stack([fold.take(some, axis=0) for fold, some in zip(standard, rows, strict=True)])
            state = descend(state, (batches, y[rows].astype(np.float32), rate))
    weights = [np.asarray(weight) for weight in state[0]]
    return [
        Classifier(tuple(features), mean[k], variance[k], [w[k] for w in weights], dropout) for k in range(len(folds))
    ]


def train_classifier(training: Mapping, **options: Any) -> Classifier:
    """Train one network on the whole of `training`, with the options of `train_folds`."""
    return train_folds(training, [np.arange(len(training["r"]))], **options)[0]


def cross_validate(training: Mapping, *, n_folds: int = 5, seed: int = 0, **options: Any) -> dict[str, np.ndarray]:
    """Stratified K-fold cross-validation: the `accuracy` and `log_loss` of each held-out fold."""
    require_both_classes(training)
    quenched = is_quenched(training)
    order = np.lexsort((np.random.default_rng(seed).random(len(quenched)), quenched))
    held_out = [order[k::n_folds] for k in range(n_folds)]
    networks = train_folds(
        training, [np.delete(order, np.s_[k::n_folds]) for k in range(n_folds)], seed=seed, **options
    )
    right = [np.abs(quenched - net.probability(training))[rows] for net, rows in zip(networks, held_out, strict=True)]
    return {
        "accuracy": np.array([np.mean(p > 0.5) for p in right]),
        "log_loss": np.array([-np.log(p.clip(1e-7)).mean() for p in right]),
    }


def require_both_classes(training: Mapping, minimum: int = 10) -> None:
    """Refuse a training set from which one of the classes cannot be learnt."""
    quenched = is_quenched(training)
    if min(quenched.sum(), (~quenched).sum()) < minimum:
        raise ValueError(
            f"the training set has only one class to learn from: {quenched.sum()} quenched galaxies (log_ssfr below "
            f"{QUENCHED_BELOW:g}) and {(~quenched).sum()} star-forming; give at least {minimum} of each"
        )
