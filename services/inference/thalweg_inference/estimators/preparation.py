"""Everything that is fitted before gradient descent: scales, the first guess, and what counts as strange data."""

import torch
from torch import Tensor

from thalweg_inference.estimators.heads import Lesson
from thalweg_inference.estimators.network import Network
from thalweg_inference.estimators.recipes import Recipe
from thalweg_inference.estimators.sources import Source, Stream
from thalweg_service.progress import Progress

_ROWS = 4096
"""Enough to choose scales by, and few enough to handle at once."""
_LEAST_STRANGE = (1.3, 5.0, 5.0)
"""Floors for the guess's three measures of strangeness, so that a small suite does not cry wolf."""


@torch.no_grad()
def prepare(
    network: Network, source: Source, recipe: Recipe, generator: torch.Generator, progress: Progress
) -> tuple[Stream, list[Lesson]]:
    """Returns what to train on, and the held-out lessons."""
    progress(0.0, "Fitting the first guess")
    _fit_rescaling(network, source, generator)
    stream, size = source.features(network.summary, progress), _ROWS
    rows = _rows_to_fit(network, source)
    theta, seen = stream.training(rows, generator)
    network.box.fit(theta[:_ROWS], seen[:_ROWS])
    network.guess.fit(network.box.to_unit(theta), seen)
    theta, unseen = stream.validation(rows // 2, generator)
    _fit_strangeness(network, torch.cat([seen[: 2 * _ROWS], unseen]))

    if not network.guided:
        stream, size = source.data(), recipe.batch_size
        theta, unseen = stream.validation(min(max(512, 16 * size), 2**26 // network.problem.data_size), generator)
    batches = zip(torch.split(theta, size), torch.split(unseen, size), strict=True)
    validation = [network.lesson(*batch) for batch in batches]
    network.learner.initialise(validation[0].inputs, generator)
    return stream, validation


def _rows_to_fit(network: Network, source: Source) -> int:
    """More are used where they come cheaply, and fewer where the guess serves only for warnings."""
    problem = network.problem
    if not network.guided or (problem.has_maps and not problem.gaussian and source.training_rows is None):
        return _ROWS
    return min(2**14 if problem.gaussian else 2**16, 2**24 // network.summary.size)


def _fit_rescaling(network: Network, source: Source, generator: torch.Generator) -> None:
    problem = network.problem
    theta, data = source.data().training(min(_ROWS, max(16, 2**22 // problem.data_size)), generator)
    causes = network.box.both_ways(theta)
    if problem.has_maps:
        pixels = network.summary.with_channels(data).transpose(0, 1).flatten(1).T
        data = pixels[torch.randint(len(pixels), (2**16,), generator=generator, device=generator.device)]
        causes = causes.new_zeros(len(data), 1)
    network.summary.rescale.fit(data, causes, source.always_positive.to(data.device))


def _fit_strangeness(network: Network, features: Tensor) -> None:
    """Allow a margin beyond the strangest simulation seen."""
    strangest = torch.cat([network.guess(part).strangeness for part in torch.split(features, _ROWS)]).amax(0)
    network.strangest.copy_((1.2 * strangest).maximum(strangest.new_tensor(_LEAST_STRANGE)))
