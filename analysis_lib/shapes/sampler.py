"""Two samplers of a density on the unit cube: a Markov chain for one population, and importance sampling for two.

Both offer points from a proposal that already resembles the posterior, so that thousands can be scored at once.
"""

from typing import NamedTuple

import emcee
import numpy as np
from scipy.special import expit, log_expit, softmax

from analysis_lib.shapes.grid import in_batches
from analysis_lib.shapes.proposal import LogDensity, Proposal, effective_number, learn

BURN_IN, MOST_STEPS = 20, 100_000
LENGTHS = (500, 500, 1000, 2000, 4000, 8000)  # steps, of each attempt in turn
MIN_LENGTH = 50  # autocorrelation times
MAX_R_HAT = 1.05
MIN_EFFECTIVE = 600  # weighted points, over the last POOLED rounds
POOLED = 4
N_RESAMPLED = 4000


class Run(NamedTuple):
    """A chain of shape (steps, walkers, parameters) after burn-in, and how well it mixed."""

    chain: np.ndarray
    acceptance: float
    autocorrelation: float
    converged: bool


def in_logits(log_density: LogDensity) -> LogDensity:
    """The same density over the logits of the cube's coordinates, where there is no edge to step over."""

    def stretched(logits: np.ndarray) -> np.ndarray:
        log_jacobian = 2 * log_expit(logits) - logits
        return log_density(expit(logits)) + log_jacobian.sum(axis=1)

    return lambda logits: in_batches(stretched, logits)


def walk(
    log_posterior: LogDensity, proposal: Proposal, start: np.ndarray, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """Metropolis-Hastings steps, in which each walker is offered a fresh draw from the proposal wherever it is."""
    offers = np.vstack([start, proposal.draw(steps * len(start), rng)])
    log_weights = log_posterior(offers) - proposal.log_density(offers)
    offered = np.arange(len(offers)).reshape(steps + 1, len(start))
    held = offered.copy()
    for step, log_luck in enumerate(np.log(rng.random((steps, len(start)))), start=1):
        accepted = log_luck < log_weights[offered[step]] - log_weights[held[step - 1]]
        held[step] = np.where(accepted, offered[step], held[step - 1])
    return offers[held[1:]]


def diagnose(chain: np.ndarray) -> Run:
    """A chain has converged when it is many autocorrelation times long and its walkers agree (Gelman and Rubin)."""
    with np.errstate(invalid="ignore", divide="ignore"):
        tau = emcee.autocorr.integrated_time(chain, tol=0).max()
        r_hat = np.sqrt(chain.var(axis=(0, 1)) / chain.var(axis=0).mean(axis=0)).max()
    tau = float(np.nan_to_num(tau, nan=len(chain)))  # a walker that never moved
    acceptance = float(np.mean(chain[1:, :, 0] != chain[:-1, :, 0]))
    return Run(chain, acceptance, tau, bool(len(chain) >= MIN_LENGTH * max(tau, 1) and r_hat < MAX_R_HAT))


def sample_chain(
    log_density: LogDensity, ndim: int, rng: np.random.Generator, *, watched: int, walkers: int, steps: int | None
) -> Run:
    """A chain on the unit cube, whose convergence is judged on its first `watched` coordinates.

    With no `steps`, a chain that has not converged becomes the burn-in of another, with a proposal refitted to it.
    """
    if not 16 <= walkers <= 256 or not 10 <= (10 if steps is None else steps) <= MOST_STEPS:
        raise ValueError(
            f"Cannot run {walkers} walkers for {steps} steps: use 16 to 256 walkers, and 10 to {MOST_STEPS} steps."
        )
    log_posterior, components, size = in_logits(log_density), 8, 160 * max(ndim, 6)
    good_rounds = 0
    for proposal, points, log_weights in learn(log_posterior, ndim, [size] * 30, components, rng):  # noqa: B007
        good_rounds += bool(effective_number(softmax(log_weights)) > size / 10)
        if good_rounds == 2:
            break
    start = rng.choice(points, walkers, p=softmax(log_weights))
    for length in [steps] if steps else LENGTHS:
        logits = walk(log_posterior, proposal, start, BURN_IN + length, rng)[BURN_IN:]
        run = diagnose(expit(logits[..., :watched]))
        if run.converged:
            break
        points = logits[:: max(1, length // 128)].reshape(-1, ndim)
        proposal, start = Proposal(points, np.full(len(points), 1 / len(points)), components, rng), logits[-1]
    return run._replace(chain=expit(logits))


def sample_by_importance(log_density: LogDensity, ndim: int, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """Draws on the unit cube, and whether enough weighted points stand behind them.

    A mixture's posterior has long, curved arms, in which walkers stick. Weights are capped (Ionides 2008), so that one
    lucky point cannot stand for a whole arm.
    """
    sizes = [5000] * 9 + [12_000] * 40
    rounds = []
    for _, points, log_weights in learn(in_logits(log_density), ndim, sizes, 16, rng):
        rounds.append((points, log_weights))
        pooled, pooled_log_weights = map(np.concatenate, zip(*rounds[-POOLED:], strict=True))
        weights = np.minimum(softmax(pooled_log_weights), 1 / np.sqrt(len(pooled)))
        converged = len(rounds) >= 9 + POOLED and effective_number(weights) > MIN_EFFECTIVE and weights.sum() > 0.7
        if converged:
            break
    return expit(rng.choice(pooled, N_RESAMPLED, p=weights / weights.sum())), bool(converged)
