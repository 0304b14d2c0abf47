"""emcee, started at the optimum, with proposals that already resemble the posterior, run until it has converged."""

from collections.abc import Callable
from typing import NamedTuple

import emcee
import numpy as np
from scipy.special import expit, softmax

LogDensity = Callable[[np.ndarray], np.ndarray]
COMPONENTS = 8
TAILS = 6  # degrees of freedom of the proposal's Student's t
MIN_LENGTH = 50  # autocorrelation times
MAX_R_HAT = 1.05


class Run(NamedTuple):
    """A chain of shape (steps, walkers, parameters) after burn-in, and how well it mixed."""

    chain: np.ndarray
    acceptance: float
    autocorrelation: float
    converged: bool
    best_fit: float = np.nan  # the highest log-likelihood met


class Proposal:
    """A mixture of Student's t distributions fitted to weighted points, one of them broad enough to cover all."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> None:
        overall = np.cov(points.T, aweights=weights)
        white = points @ np.linalg.cholesky(np.linalg.inv(overall))
        seeds = white[rng.choice(len(points), COMPONENTS, p=weights)]
        membership = softmax(-np.sum((white - seeds[:, None]) ** 2, axis=2), axis=0)
        few = weights @ weights  # one point's worth of weight, which keeps a small component from collapsing
        for _ in range(6):  # expectation-maximisation
            share = np.vstack([membership[:COMPONENTS] * weights + 1e-12 * few, 0.04 * weights])
            total = share.sum(axis=1)
            self.means = share @ points / total[:, None]
            offsets = points - self.means[:, None]
            scatter = (share[..., None] * offsets).transpose(0, 2, 1) @ offsets
            covariances = (scatter + few * overall) / (total + few)[:, None, None]
            covariances[-1] *= 3
            self.shares, self.roots = total / total.sum(), np.linalg.cholesky(covariances)
            self.whiten = np.linalg.inv(self.roots)
            self.heights = self.shares * np.linalg.det(self.whiten)
            densities = self.densities(points)[:-1]
            membership = densities / densities.sum(axis=0)

    def densities(self, points: np.ndarray) -> np.ndarray:
        white = self.whiten @ (points.T - self.means[..., None])
        return self.heights[:, None] * (1 + np.sum(white**2, axis=1) / TAILS) ** (-(TAILS + points.shape[1]) / 2)

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        which = np.searchsorted(self.shares.cumsum()[:-1], rng.random(n))
        steps = rng.standard_normal((n, self.means.shape[1], 1)) * np.sqrt(TAILS / rng.chisquare(TAILS, (n, 1, 1)))
        return self.means[which] + (self.roots[which] @ steps)[..., 0]

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return np.log(self.densities(points).sum(axis=0))

    def move(self, rng: np.random.Generator) -> emcee.moves.Move:
        """An emcee move that offers each walker a fresh draw, wherever it now is."""

        def propose(points: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
            fresh = self.draw(len(points), rng)
            old, new = self.log_density(np.vstack([points, fresh])).reshape(2, -1)
            return fresh, old - new

        return emcee.moves.MHMove(propose)


def approach(
    log_posterior: LogDensity, ndim: int, walkers: int, rng: np.random.Generator
) -> tuple[Proposal, np.ndarray]:
    """Close in on the optimum from the whole prior by tempered importance sampling: a proposal, and starting points."""
    points = rng.logistic(size=(256 * ndim, ndim))
    proposal = Proposal(points, np.full(len(points), 1 / len(points)), rng)
    powers, arrivals = np.geomspace(1, 1e-8, 40)[:, None], 0
    for _ in range(50):
        points = proposal.draw(len(points), rng)
        log_weights = np.concatenate([log_posterior(part) for part in np.split(points, 2 * ndim)])
        tempered = softmax(powers * (log_weights - proposal.log_density(points)), axis=1)
        level = np.argmax(np.sum(tempered**2, axis=1) < 8 / len(points))  # the coldest that keeps an eighth of them
        proposal = Proposal(points, tempered[level], rng)
        if (arrivals := arrivals + (level == 0)) == 2:
            break
    return proposal, points[rng.choice(len(points), walkers, p=tempered[level], replace=False)]


def run_emcee(
    log_posterior: LogDensity, start: np.ndarray, steps: int, moves: list | None, rng: np.random.Generator
) -> np.ndarray:
    """The chain of `steps` steps from `start`, of shape (walkers, parameters)."""
    sampler = emcee.EnsembleSampler(*start.shape, log_posterior, moves=moves, vectorize=True)
    state = emcee.State(start, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
    sampler.run_mcmc(state, steps, skip_initial_state_check=True)
    return sampler.get_chain()


def diagnose(chain: np.ndarray) -> Run:
    """A chain has converged when it is many autocorrelation times long and its walkers agree (Gelman and Rubin)."""
    with np.errstate(invalid="ignore", divide="ignore"):
        tau = emcee.autocorr.integrated_time(chain, tol=0).max()
        r_hat = np.sqrt(chain.var(axis=(0, 1)) / chain.var(axis=0).mean(axis=0)).max()
    tau = float(np.nan_to_num(tau, nan=len(chain)))  # a walker that never moved
    acceptance = float(np.mean(chain[1:, :, 0] != chain[:-1, :, 0]))
    return Run(chain, acceptance, tau, bool(len(chain) >= MIN_LENGTH * max(tau, 1) and r_hat < MAX_R_HAT))


def sample(
    log_likelihood: LogDensity,
    low: np.ndarray,
    high: np.ndarray,
    *,
    seed: int,
    walkers: int = 64,
    steps: int | None = None,
) -> Run:
    """Sample a vectorised likelihood under a flat prior from `low` to `high`.

    With no `steps`, a chain that has not converged becomes the burn-in of one twice as long, with a proposal refitted
    to it. The walkers move in logits of the prior's range, so that none is offered a step over its edge.
    """
    if not 16 <= walkers <= 256 or not 10 <= (10 if steps is None else steps) <= 100_000:
        raise ValueError(f"Cannot run {walkers} walkers for {steps} steps: use 16 to 256 walkers, 10 to 100000 steps.")

    def log_posterior(logits: np.ndarray) -> np.ndarray:
        log_prior = -np.sum(np.abs(logits) + 2 * np.log1p(np.exp(-np.abs(logits))), axis=1)
        return log_likelihood(low + (high - low) * expit(logits)) + log_prior

    rng = np.random.default_rng(seed)
    proposal, start = approach(log_posterior, len(low), walkers, rng)
    for length in [steps] if steps else [250 * 2**doublings for doublings in range(6)]:
        moves = [(proposal.move(rng), 0.9), (emcee.moves.DEMove(sigma=0.5), 0.1)]
        logits = run_emcee(log_posterior, start, length + 20, moves, rng)[20:]
        run = diagnose(low + (high - low) * expit(logits))
        if run.converged:
            break
        points = logits[:: max(1, length // 64)].reshape(-1, len(low))
        proposal, start = Proposal(points, np.full(len(points), 1 / len(points)), rng), logits[-1]
    return run
