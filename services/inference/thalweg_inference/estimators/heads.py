"""The last layer: what it outputs, the loss that trains it, and how it is calibrated on held-out simulations."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from thalweg_inference.estimators import truncated
from thalweg_inference.estimators.mixture import Mixture, output_rows
from thalweg_inference.estimators.problem import Problem

_KNOTS = 9
_PRIOR_REACH = 3**0.5
"""Half the width of a uniform prior, in its standard deviations."""
_FARTHEST_PEAK = 4.0
"""How many standard deviations outside the prior a cut normal may peak."""


class Batch(NamedTuple):
    """Simulations, ready to train on."""

    inputs: Tensor
    error: Tensor
    """The truth less the frame's centre, in units of the frame's scale, for the reported parameters."""
    whitened: Tensor
    """The truth of all parameters, as `mixture.whiten` gives it."""

    def split(self, size: int) -> list[Batch]:
        return [Batch(*parts) for parts in zip(*(torch.split(field, size) for field in self), strict=True)]

    @classmethod
    def join(cls, supply: list[Batch]) -> Batch:
        return cls(*(torch.cat(field) for field in zip(*supply, strict=True)))


class Heads(nn.Module, ABC):
    """In the batches that heads are given, the inputs are the embedding's outputs."""

    def __init__(self, problem: Problem, width: int) -> None:
        super().__init__()

    @abstractmethod
    def moments(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of `Batch.error`, and the logarithm of its standard deviation."""

    @abstractmethod
    def loss(self, batch: Batch, evenness: float) -> Tensor:
        """`evenness` is the weight of a penalty that keeps all of a mixture's components in use."""

    @abstractmethod
    def calibrate(self, held_out: Batch) -> None:
        """Scale the error bars, in place, to fit simulations that were not trained on."""

    def in_nats(self, loss: Tensor) -> Tensor:
        """A loss on a scale where a fall of 0.01 narrows the posterior by 1%."""
        return loss


class PosteriorHeads(Heads):
    """Each parameter's moments, and the joint posterior. Both are trained by maximum likelihood."""

    trust: Tensor
    log_std_widening: Tensor
    log_joint_widening: Tensor

    def __init__(self, problem: Problem, width: int) -> None:
        super().__init__(problem, width)
        reported, parameters = len(problem.param_names), len(problem.all_names)
        self.marginal = nn.Linear(width, 2 * reported)
        self.components = 16 if parameters <= 3 else 8
        self.joint = nn.Linear(width, self.components * output_rows(parameters))
        self.register_buffer("trust", torch.ones(reported))
        self.register_buffer("log_std_widening", torch.zeros(reported))
        self.register_buffer("log_joint_widening", torch.zeros(parameters))

    def moments(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self._raw_moments(hidden)
        return mean * self.trust, log_std + self.log_std_widening

    def mixture(self, hidden: Tensor) -> Mixture:
        return self._raw_mixture(hidden).widened(self.log_joint_widening)

    def _normal(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.marginal(hidden).chunk(2, 1)
        return mean, nn.functional.hardtanh(log_std, -12, 5)

    def _raw_moments(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return self._normal(hidden)

    def _marginal_cost(self, batch: Batch) -> Tensor:
        mean, log_std = self._normal(batch.inputs)
        miss = (batch.error - mean) * (-log_std).exp()
        return log_std.addcmul(miss, miss, value=0.5)

    def _raw_mixture(self, hidden: Tensor) -> Mixture:
        return Mixture.from_outputs(self.joint(hidden), len(self.log_joint_widening))

    def loss(self, batch: Batch, evenness: float) -> Tensor:
        marginal, mixture = self._marginal_cost(batch).mean(1), self._raw_mixture(batch.inputs)
        loss = marginal.sub(mixture.log_density(batch.whitened)[:, 0], alpha=1 / batch.whitened.shape[3]).mean() / 2
        return loss.sub(mixture.log_weights.mean() + math.log(self.components), alpha=evenness) if evenness else loss

    def calibrate(self, held_out: Batch) -> None:
        """Scale the correction to each mean, each error bar, and the joint posterior's widths."""
        mean, log_std = self._raw_moments(held_out.inputs)
        mean, error = mean / log_std.exp(), held_out.error / log_std.exp()
        self.trust.copy_(((mean * error).sum(0) / mean.square().sum(0)).nan_to_num(0.0).clamp(0, 1))
        widening = (error - self.trust * mean).square().mean(0).clamp(min=1e-12).log() / 2
        self.log_std_widening.copy_(_cautious(widening, len(error)))
        some = held_out.split(8192)[0]
        widening = _likeliest_widening(self._raw_mixture(some.inputs), some.whitened)
        self.log_joint_widening.copy_(_cautious(widening, len(some.inputs)))


class TruncatedHeads(PosteriorHeads):
    """For a network that starts from the prior: each parameter's normal is cut to its range.

    Near an end of the prior the posterior mean bends sharply, which gradient descent is very slow to learn. Here the
    cut does the bending. Maximum likelihood still matches both moments, as the family is exponential in them.
    """

    reach: Tensor

    def __init__(self, problem: Problem, width: int) -> None:
        super().__init__(problem, width)
        self.register_buffer("reach", torch.tensor(_PRIOR_REACH))

    def _normal(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        peak, log_std = super()._normal(hidden)
        farthest = self.reach + _FARTHEST_PEAK * log_std.exp()
        return peak.clamp(-farthest, farthest), log_std

    def _ends(self, peak: Tensor, log_std: Tensor) -> Tensor:
        return torch.stack([-self.reach - peak, self.reach - peak]) * (-log_std).exp()

    def _raw_moments(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        peak, log_std = self._normal(hidden)
        shift, variance = truncated.moments(self._ends(peak.double(), log_std.double()))
        return peak + shift.float() * log_std.exp(), log_std + variance.log().float() / 2

    def _marginal_cost(self, batch: Batch) -> Tensor:
        return super()._marginal_cost(batch) + truncated.mass(self._ends(*self._normal(batch.inputs))).log()


def _likeliest_widening(mixture: Mixture, truth: Tensor) -> Tensor:
    widening = torch.zeros_like(truth[0, 0, 0], requires_grad=True)
    optimiser = torch.optim.LBFGS([widening], max_iter=10, tolerance_grad=2e-3, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = -mixture.widened(widening.clamp(-1, 3)).log_density(truth).mean()
        torch.autograd.backward(value)
        return value.detach()

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return widening.clamp(-1, 3)


def _cautious(log_widening: Tensor, rows: int) -> Tensor:
    """Widen by what was measured, but narrow only by what lies beyond two standard errors."""
    return log_widening.maximum((log_widening + (2 / rows) ** 0.5).clamp(max=0))


class SquaredErrorHeads(Heads):
    """The paper's: a mean, trained on squared error. Its error bar is the held-out error of estimates near it."""

    variance_at_knots: Tensor

    def __init__(self, problem: Problem, width: int) -> None:
        super().__init__(problem, width)
        self.mean = nn.Linear(width, len(problem.param_names))
        self.register_buffer("variance_at_knots", torch.ones(len(problem.param_names), _KNOTS))

    def moments(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        mean = self._mean_inside_prior(hidden)
        return mean, (_nearness(mean) * self.variance_at_knots).sum(2).log() / 2

    def loss(self, batch: Batch, evenness: float) -> Tensor:
        return nn.functional.mse_loss(self.mean(batch.inputs), batch.error)

    def in_nats(self, loss: Tensor) -> Tensor:
        return loss.log() / 2

    def calibrate(self, held_out: Batch) -> None:
        """Where few estimates lie near a knot, it leans on the error of them all."""
        mean = self._mean_inside_prior(held_out.inputs)
        squares, nearness = (held_out.error - mean).square().unsqueeze(2), _nearness(mean)
        self.variance_at_knots.copy_(((nearness * squares).sum(0) + 10 * squares.mean(0)) / (nearness.sum(0) + 10))

    def _mean_inside_prior(self, hidden: Tensor) -> Tensor:
        mean: Tensor = self.mean(hidden)
        return mean.clamp(-_PRIOR_REACH, _PRIOR_REACH)


def _nearness(mean: Tensor) -> Tensor:
    """Weights that interpolate between knots spread over a uniform prior of unit variance."""
    place = (mean.unsqueeze(2) / _PRIOR_REACH + 1) * (_KNOTS - 1) / 2
    return (1 - (place - torch.arange(_KNOTS, device=mean.device)).abs()).clamp(min=0)
