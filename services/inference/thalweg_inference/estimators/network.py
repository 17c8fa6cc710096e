"""The whole path from an observation to its posterior: fixed summaries, a linear Gaussian fit, and learnt layers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from thalweg_inference.estimators import embeddings, mixture, truncated
from thalweg_inference.estimators.architectures import ARCHITECTURES, Architecture, check_architecture
from thalweg_inference.estimators.heads import Batch, Heads, PosteriorHeads
from thalweg_inference.estimators.linear_gaussian import UNIFORM_VARIANCE, LinearGaussian, LinearPosterior
from thalweg_inference.estimators.problem import Problem
from thalweg_inference.estimators.scales import UnitBox
from thalweg_inference.estimators.summaries import Summary, rows_at_once


class Frame(NamedTuple):
    """What the learnt layers see, and the normal distribution that they correct."""

    inputs: Tensor
    """The embedding's inputs or, once `look` has run it, its outputs."""
    mean: Tensor
    """Of all parameters, in the unit box."""
    factor: Tensor
    """The lower Cholesky factor of their covariance."""
    centre: Tensor
    """Of the reported parameters, in their own units."""
    scale: Tensor


class Learner(nn.Module):
    """The layers that gradient descent changes."""

    def __init__(self, embedding: embeddings.Embedding, heads: Heads) -> None:
        super().__init__()
        self.embedding, self.heads = embedding, heads

    @torch.no_grad()
    def initialise(self, inputs: Tensor, generator: torch.Generator) -> None:
        """Start with heads that leave the frame as it is, but for a scatter that lets a mixture's components part."""
        for layer in self.embedding.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                layer.weight.normal_(std=layer.weight[0].numel() ** -0.5, generator=generator)
                layer.bias.uniform_(-0.3, 0.3, generator=generator)
        for weights in self.heads.parameters():
            weights.zero_()
        if isinstance(self.heads, PosteriorHeads):
            self.heads.joint.bias.normal_(std=0.15, generator=generator)
        self.embedding.prime(inputs)

    def forward(self, batch: Batch, evenness: float = 0.0) -> Tensor:
        """The loss of a batch."""
        return self.heads.loss(self._embedded(batch), evenness)

    @torch.no_grad()
    def calibrate(self, held_out: list[Batch]) -> None:
        self.heads.calibrate(Batch.join([self._embedded(batch) for batch in held_out]))

    def _embedded(self, batch: Batch) -> Batch:
        return batch._replace(inputs=self.embedding(batch.inputs))


class Network(nn.Module):
    """`default` and `band_powers` are guided: they correct the linear Gaussian posterior.

    `cnn` and `paper` start from the prior and read the data themselves. They keep that fit only for its misfits.
    """

    misfit_limits: Tensor
    """Beyond these, an estimator of version 1 calls data unfamiliar."""

    def __init__(self, problem: Problem, architecture: Architecture) -> None:
        super().__init__()
        check_architecture(architecture, problem.has_maps)
        self.problem = problem
        self.design = design = ARCHITECTURES[architecture]
        self.guided = design.guided
        self.box = UnitBox(problem)
        self.summary = Summary(problem, architecture)
        self.linear = LinearGaussian(self.summary.size, len(problem.all_names))
        width = 64 if len(problem.all_names) <= 4 else 128
        embedding = (
            design.embedding(problem) if design.embedding else embeddings.ResidualMLP(self.linear.input_count, width)
        )
        self.learner = Learner(embedding, design.heads(problem, embedding.width))
        self.register_buffer("misfit_limits", torch.zeros(3))

    @property
    def reported_ends(self) -> tuple[Tensor, Tensor]:
        reported = len(self.problem.param_names)
        return self.box.low[:reported], self.box.high[:reported]

    def rows_at_once(self, device: torch.device) -> int:
        """A summary splits its own work, so a guided network takes many more maps than one that reads them itself."""
        values = self.summary.size if self.guided else self.problem.data_size
        return rows_at_once(max(values, len(self.problem.all_names) ** 2), device)

    def look(self, summary: Tensor, data: Tensor) -> tuple[Frame, Tensor]:
        """The frame of each observation, and its misfits under the linear model. A guided network reads no `data`."""
        linear = self.linear(summary)
        frame = self._guided_frame(linear) if self.guided else self._prior_frame(data)
        return frame._replace(inputs=self.learner.embedding(frame.inputs)), linear.misfits

    def log_prob(self, frame: Frame, unit: Tensor) -> Tensor:
        """The joint posterior's log density in the unit box, from (observations, points, leading parameters)."""
        size, heads = unit.shape[2], self.learner.heads
        assert isinstance(heads, PosteriorHeads)
        factor = frame.factor[:, :size, :size]
        whitened = mixture.whiten(unit, frame.mean[:, :size], factor)
        return heads.mixture(frame.inputs).log_density(whitened) - factor.diagonal(dim1=1, dim2=2).log().sum(1, True)

    def batch(self, theta: Tensor, observed: Tensor) -> Batch:
        """From features if the network is guided, and otherwise from the data themselves."""
        size = self.rows_at_once(theta.device)
        return Batch.join(list(map(self._batch, torch.split(theta, size), torch.split(observed, size), strict=True)))

    def _batch(self, theta: Tensor, observed: Tensor) -> Batch:
        frame = self._guided_frame(self.linear(observed)) if self.guided else self._prior_frame(observed)
        error = (theta[:, : len(self.problem.param_names)] - frame.centre) / frame.scale
        return Batch(
            frame.inputs, error.float(), mixture.whiten(self.box.to_unit(theta)[:, None], frame.mean, frame.factor)
        )

    def moments(self, frame: Frame) -> tuple[Tensor, Tensor]:
        """The posterior mean and standard deviation of the reported parameters, in their own units."""
        mean, log_std = self.learner.heads.moments(frame.inputs)
        low, high = self.reported_ends
        mean, std = frame.centre + frame.scale * mean, frame.scale * log_std.exp()
        return mean.clamp(low, high), std.minimum((high - low) / 2)

    def sample(self, frame: Frame, n: int, parameters: int, generator: torch.Generator) -> Tensor:
        """(observations, n, the leading `parameters`)"""
        size = rows_at_once(n * parameters, frame.mean.device)
        parts = (Frame(*part) for part in zip(*(torch.split(field, size) for field in frame), strict=True))
        return torch.cat([self._sample(part, n, parameters, generator) for part in parts])

    def _sample(self, frame: Frame, n: int, parameters: int, generator: torch.Generator) -> Tensor:
        """Without a joint posterior: the reported parameters, each from its error bar."""
        if isinstance(heads := self.learner.heads, PosteriorHeads):
            mean, factor = frame.mean[:, :parameters], frame.factor[:, :parameters, :parameters]
            return self.box.from_unit(heads.mixture(frame.inputs).sample(mean, factor, n, generator))[0]
        mean, std = (moment[:, None].expand(-1, n, -1) for moment in self.moments(frame))
        low, high = self.reported_ends
        return mean + std * truncated.sample((low - mean) / std, (high - mean) / std, generator)

    def _guided_frame(self, linear: LinearPosterior) -> Frame:
        reported = len(self.problem.param_names)
        centre, slope = self.box.from_unit(linear.mean[:, :reported])
        std = linear.factor[:, :reported].square().sum(2).sqrt()
        return Frame(linear.inputs, linear.mean, linear.factor, centre, slope * std)

    def _prior_frame(self, data: Tensor) -> Frame:
        factor = torch.diag(torch.full_like(self.box.low, UNIFORM_VARIANCE**0.5)).expand(len(data), -1, -1)
        low, high = self.reported_ends
        centre, scale = (each.expand(len(data), -1) for each in ((low + high) / 2, (high - low) / 12**0.5))
        return Frame(self.summary.rescaled(data), torch.zeros_like(factor[:, 0]), factor, centre, scale)
