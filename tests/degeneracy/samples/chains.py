"""Chains whose truth is known."""

import numpy as np


def autoregressive(rng, shape, correlation, start=None):
    """Unit Gaussians that follow each other along the first axis."""
    chain = rng.normal(size=shape)
    if start is not None:
        chain[0] = start
    for step in range(1, len(chain)):
        chain[step] = correlation * chain[step - 1] + np.sqrt(1 - correlation**2) * chain[step]
    return chain


def nested_run(rng, live=150, dead=1500):
    """Exact nested sampling of a unit Gaussian in a disc of radius 10: points, log L and birth contours."""
    squared_radii, births, rows = 100 * rng.random(live), np.full(live, -1e30), []
    for _ in range(dead):
        worst = squared_radii.argmax()
        rows.append((squared_radii[worst], births[worst]))
        births[worst] = -squared_radii[worst] / 2
        squared_radii[worst] *= rng.random()
    squared, birth = np.array(rows + sorted(zip(squared_radii, births, strict=True), reverse=True)).T
    angle = rng.uniform(0, 2 * np.pi, len(squared))
    return np.sqrt(squared)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), -squared / 2, birth


def noted(samples, words):
    return any(words in note for note in samples.notes)
