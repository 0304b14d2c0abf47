"""Train classifiers with Keras, and score them by cross-validation."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from analysis_lib.quenching.classifier import (
    COLOUR_FEATURES,
    Classifier,
    colours_of,
    feature_matrix,
    import_keras,
    is_quenched,
    require_both_classes,
)
from analysis_lib.quenching.population import Population

STEPS_PER_EXECUTION = 50  # Keras takes them in one compiled call, but any that are left over one by one
LONG_STEPS = {"batch_size": 512, "learning_rate": 0.3, "epochs": 5, "min_steps": 1000}  # fewer steps, as good


@functools.cache
def _network(n_features: int, nodes: tuple[int, ...], dropout: float, learning_rate: float) -> Any:
    """A Keras model, ready to fit. Compiling takes as long as a short training, so one model serves many in turn."""
    keras = import_keras()
    model = keras.Sequential([keras.Input((n_features,))])
    for n_nodes in nodes:
        model.add(keras.layers.Dense(n_nodes, activation="relu", kernel_initializer="zeros"))
        model.add(keras.layers.Dropout(dropout, seed=0))
    model.add(keras.layers.Dense(1, activation="sigmoid", kernel_initializer="zeros"))
    optimizer = keras.optimizers.SGD(learning_rate)
    model.compile(optimizer, loss="binary_crossentropy", steps_per_execution=STEPS_PER_EXECUTION)
    return model


def _start_afresh(model: Any, rng: np.random.Generator) -> None:
    """Draw Keras's usual first weights (Glorot's), and the seeds of the dropout, from our own generator."""
    for dense in model.layers[::2]:
        limit = math.sqrt(6 / sum(dense.kernel.shape))
        dense.set_weights([rng.uniform(-limit, limit, dense.kernel.shape), np.zeros(dense.units)])
    for seed in model.non_trainable_variables:
        seed.assign(rng.integers(2**31, size=seed.shape))


def train_folds(
    training: Mapping,
    folds: Sequence[np.ndarray],
    *,
    features: Sequence[str] = COLOUR_FEATURES,
    nodes: Sequence[int] = (8, 4),
    dropout: float = 0.2,
    learning_rate: float = 0.01,
    batch_size: int = 64,
    epochs: int = 10,
    min_steps: int = 10_000,
    seed: int = 0,
) -> list[Classifier]:
    """Train one network on each set of rows in `folds`, with Keras's `fit`. The defaults are the paper's.

    Parameters
    ----------
    training : Table
        With `log_ssfr` or `quenched`, and the magnitudes and redshifts that `features` need.
    nodes : sequence of int
        The width of each hidden layer.
    min_steps : int
        A sample too small to take this many steps in its `epochs` gets more passes, or it would stay half trained.
    """
    x, star_forming = feature_matrix(training, features).T, ~is_quenched(training)
    rates = training["log_ssfr"] if "log_ssfr" in list(training.keys()) else 0
    if not (np.isfinite(x).all() and np.isfinite(rates).all()):
        raise ValueError("the training set has missing values: remove them with select_training")
    require_both_classes(training)
    rng = np.random.default_rng(seed)
    model = _network(len(features), tuple(nodes), dropout, learning_rate)
    classifiers = []
    for rows in folds:
        mean = x[rows].mean(axis=0, dtype=float).astype(np.float32)
        variance = (x[rows].var(axis=0, dtype=float) + 1e-10).astype(np.float32)
        # Shuffled here, with our own generator, and repeated to fill whole executions.
        executions = math.ceil(max(len(rows) / batch_size, min_steps / epochs) / STEPS_PER_EXECUTION)
        order = np.resize(rng.permutation(rows), executions * STEPS_PER_EXECUTION * batch_size)
        standard = (x[order] - mean) / np.sqrt(variance)
        labels = star_forming[order].astype(np.float32)
        _start_afresh(model, rng)
        model.fit(standard, labels, batch_size=batch_size, epochs=epochs, shuffle=False, verbose=0)
        classifiers.append(Classifier(tuple(features), mean, variance, model.get_weights(), dropout))
    return classifiers


def train_classifier(training: Mapping, **options: Any) -> Classifier:
    """Train one network on the whole of `training`, with the options of `train_folds`."""
    return train_folds(training, [np.arange(len(training["r"]))], **options)[0]


def train_balanced(population: Population, *, seed: int = 0) -> Classifier:
    """Our classifier: the paper's network, given luminosity and redshift too, and as many dwarfs as giants."""
    features = [*colours_of(population.bands), "M_r", "redshift"]
    galaxies = population.balanced(np.random.default_rng(seed))
    return train_classifier(galaxies, features=features, seed=seed, **LONG_STEPS)


def cross_validate(training: Mapping, *, n_folds: int = 5, seed: int = 0, **options: Any) -> dict[str, np.ndarray]:
    """Stratified K-fold cross-validation: the `accuracy` and `log_loss` of each held-out fold."""
    require_both_classes(training)
    quenched = is_quenched(training)
    by_class = np.lexsort((np.random.default_rng(seed).random(len(quenched)), quenched))
    fold = np.empty(len(quenched), int)
    fold[by_class] = np.arange(len(quenched)) % n_folds  # dealt out like cards, so each fold gets its share of each
    networks = train_folds(training, [np.flatnonzero(fold != k) for k in range(n_folds)], seed=seed, **options)
    accuracy, log_loss = np.empty((2, n_folds))
    for k, network in enumerate(networks):
        p = network.probability(training)
        of_true_class = np.where(quenched, 1 - p, p)[fold == k]
        accuracy[k] = np.mean(of_true_class > 0.5)
        log_loss[k] = -np.log(of_true_class.clip(1e-7)).mean()
    return {"accuracy": accuracy, "log_loss": log_loss}
