"""The toy models written out plainly, for the fast code to be checked against."""

import numpy as np
import torch
from scipy import stats


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def observe(model, n):
    generator = seeded(1)
    theta = model.prior.sample(n, generator)
    return theta, model.simulate_power(theta, generator)


def true_power(model, theta):
    values = {"B": -0.5, "r": 1.0} | dict(zip(model.param_names, np.atleast_2d(theta).T[:, :, None], strict=True))
    plain = values["A"] * model.k ** values["B"]
    if model.baryons == "none":
        return plain
    amplitude = values["r"] * values["A"] * model.k_pivot ** (values["B"] - values["D"])
    return np.where(model.k > model.k_pivot, amplitude * model.k ** values["D"], plain)


def log_likelihood(model, theta, measured):
    power = true_power(model, theta)
    if model.kind == "spectrum":
        return stats.norm.logpdf(measured, power, power * np.sqrt(2 / model.modes)).sum(1)
    return stats.chi2.logpdf(measured, model.modes, scale=power / model.modes).sum(1)
