"""Platt scaling of the ranker's log odds, on validation edges that nothing else was fitted on."""

import numpy as np
import torch
from scipy.special import expit

from taxokg.arrays import Floats, Reals
from taxokg.reranker.examples import Examples
from taxokg.reranker.feature_batch import KINDS
from taxokg.reranker.fitting import asked_for_odds
from taxokg.reranker.ranker import Ranker

UNCHANGED = (1.0, 0.0)  # slope and shift
_TOP = 10
_STIFFNESS = np.array([60.0, 15.0])  # so that a few examples move little


@torch.no_grad()
def calibration(ranker: Ranker, examples: Examples) -> Floats:
    """A slope and a shift for each kind of query, from its best answers."""
    rows = torch.arange(len(examples)).split(128)
    odds, places = torch.cat([ranker(examples.batch.take(each)).log_odds for each in rows]).topk(_TOP)
    counts = (examples.batch.candidates.gather(1, places) >= 0) & asked_for_odds(examples)[:, None]
    right, curves = examples.right.gather(1, places), []
    for kind in KINDS:
        own = counts & (examples.batch.kinds == kind)[:, None]
        inputs = np.column_stack([odds[own].clamp(min=-20), np.ones(int(own.sum()))])
        curves.append(logistic_regression(inputs, right[own].numpy(), np.array(UNCHANGED), _STIFFNESS))
    return np.array(curves, np.float32).clip([0.2, -np.inf]).astype(np.float32)


def logistic_regression(
    inputs: Reals, targets: np.ndarray, start: Reals, stiffness: Reals, weights: Reals | float = 1.0
) -> Reals:
    """The coefficients, with a Gaussian prior around `start`. Newton's steps are capped, so that none overshoots."""
    coefficients = start.copy()
    for _ in range(50):
        chances = expit(inputs @ coefficients)
        gradient = inputs.T @ (weights * (chances - targets)) + stiffness * (coefficients - start)
        hessian = (inputs.T * (weights * chances * (1 - chances))) @ inputs + np.diag(stiffness)
        step = np.linalg.solve(hessian, gradient)
        coefficients -= step / max(np.abs(step).max(), 1)
    return coefficients
