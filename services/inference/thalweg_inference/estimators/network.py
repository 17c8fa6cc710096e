"""The whole path from an observation to its posterior: fixed summaries, a fitted guess, and learnt layers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from thalweg_inference.estimators import bodies, mixture
from thalweg_inference.estimators.guess import UNIFORM_VARIANCE, LinearGuess
from thalweg_inference.estimators.mixture import Mixture, Whitened
from thalweg_inference.estimators.problem import Architecture, Problem
from thalweg_inference.estimators.scales import UnitBox
from thalweg_inference.estimators.summaries import Summary
from thalweg_service.errors import InvalidInputError

COMPONENTS = 8


class Frame(NamedTuple):
    """What the learnt layers see, and the normal distribution in the unit box that they correct."""

    inputs: Tensor
    mean: Tensor
    factor: Tensor


class Lesson(NamedTuple):
    """Simulations, ready to train on."""

    inputs: Tensor
    error: Tensor
    """The truth less the frame's mean, in the frame's standard deviations, for the reported parameters."""
    value: Tensor
    lower: Tensor
    upper: Tensor

    def split(self, size: int) -> list["Lesson"]:
        return [Lesson(*parts) for parts in zip(*(field.split(size) for field in self), strict=True)]

    @classmethod
    def join(cls, lessons: list["Lesson"]) -> "Lesson":
        return cls(*(torch.cat(field) for field in zip(*lessons, strict=True)))


class Heads(nn.Module):
    """One head for each parameter's mean and standard deviation, and one for the joint posterior."""

    trust: Tensor
    log_std_widening: Tensor
    log_joint_widening: Tensor

    def __init__(self, problem: Problem, width: int, squared_error: bool) -> None:
        super().__init__()
        reported, parameters = len(problem.param_names), len(problem.all_names)
        self.squared_error = squared_error
        self.mean = nn.Linear(width, reported)
        self.log_std = nn.Linear(width, reported)
        self.joint = nn.Linear(width, COMPONENTS * mixture.output_rows(parameters))
        self.register_buffer("trust", torch.ones(reported))
        self.register_buffer("log_std_widening", torch.zeros(reported))
        self.register_buffer("log_joint_widening", torch.zeros(parameters))

    def moments(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        log_std = self.log_std(self._for_widths(hidden)).clamp(-12, 5)
        return self.mean(hidden) * self.trust, log_std + self.log_std_widening

    def mixture(self, hidden: Tensor) -> Mixture:
        return Mixture.from_outputs(self.joint(self._for_widths(hidden)), self.log_joint_widening)

    def _for_widths(self, hidden: Tensor) -> Tensor:
        """The paper's networks learn from squared error alone, so their other outputs must not steer the body."""
        return hidden.detach() / max(1, hidden.shape[1] // 256) if self.squared_error else hidden

    def losses(self, hidden: Tensor, lesson: Lesson) -> Tensor:
        """The mean loss of the moments, for each reported parameter, and of the mixture, for each of its own."""
        mean, log_std = self.moments(hidden)
        miss = (lesson.error - mean).square()
        log_density = self.mixture(hidden).log_density(Whitened(lesson.value, lesson.lower, lesson.upper))
        joint = -log_density.mean() / lesson.value.shape[1]
        normal = ((miss.detach() if self.squared_error else miss) * (-2 * log_std).exp() / 2 + log_std).mean()
        return torch.stack([normal + miss.mean() if self.squared_error else normal, joint])


class Learner(nn.Module):
    """The layers that gradient descent changes."""

    def __init__(self, body: bodies.Body, heads: Heads) -> None:
        super().__init__()
        self.body, self.heads = body, heads

    @torch.no_grad()
    def initialise(self, inputs: Tensor, generator: torch.Generator) -> None:
        """Start with heads that leave the frame as it is, but for a scatter that lets the components part."""
        for layer in self.body.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                layer.weight.normal_(std=layer.weight[0].numel() ** -0.5, generator=generator)
                layer.bias.uniform_(-0.3, 0.3, generator=generator)
        for weights in self.heads.parameters():
            weights.zero_()
        self.heads.joint.bias.normal_(std=0.15, generator=generator)
        self.body.prime(inputs)

    def forward(self, lesson: Lesson) -> Tensor:
        return self.heads.losses(self.body(lesson.inputs), lesson)


class Network(nn.Module):
    """`default` and `band_powers` correct the guess. `cnn` and `paper` start from the prior and read the data
    themselves; they keep the guess only to notice strange data.
    """

    strangest: Tensor

    def __init__(self, problem: Problem, architecture: Architecture) -> None:
        super().__init__()
        if architecture in ("cnn", "band_powers") and not problem.has_maps:
            raise InvalidInputError(f"the architecture '{architecture}' needs maps, and these data are vectors")
        self.problem = problem
        self.guided = architecture in ("default", "band_powers")
        self.box = UnitBox(problem)
        self.summary = Summary(problem, architecture)
        self.guess = LinearGuess(self.summary.size, len(problem.all_names))
        body = self._body(architecture)
        self.learner = Learner(body, Heads(problem, body.width, squared_error=architecture == "paper"))
        self.register_buffer("strangest", torch.zeros(3))

    def _body(self, architecture: Architecture) -> bodies.Body:
        if self.guided:
            return bodies.ResidualMLP(self.guess.clue_count, 64 if len(self.problem.all_names) <= 4 else 128)
        if architecture == "cnn":
            return bodies.PooledCNN(self.problem)
        return bodies.PaperCNN(self.problem) if self.problem.has_maps else bodies.PaperMLP(self.problem)

    def frame(self, observed: Tensor) -> Frame:
        """From features if the network is guided, and otherwise from the data themselves."""
        if self.guided:
            guess = self.guess(observed)
            return Frame(guess.clues, guess.mean, guess.factor)
        factor = torch.diag(torch.full_like(self.box.low, UNIFORM_VARIANCE**0.5)).expand(len(observed), -1, -1)
        return Frame(self.summary.rescaled(observed), torch.zeros_like(factor[:, 0]), factor)

    def look(self, data: Tensor) -> tuple[Frame, Tensor]:
        """The frame of each observation, and whether it is unlike all that were trained on."""
        guess = self.guess(self.summary(data))
        frame = Frame(guess.clues, guess.mean, guess.factor) if self.guided else self.frame(data)
        return frame, (guess.strangeness > self.strangest).any(1)

    def lesson(self, theta: Tensor, observed: Tensor) -> Lesson:
        frame = self.frame(observed)
        centre, scale = self._centre_and_scale(frame)
        error = (theta[:, : centre.shape[1]] - centre) / scale
        return Lesson(frame.inputs, error.float(), *mixture.whiten(self.box.to_unit(theta), frame.mean, frame.factor))

    def moments(self, frame: Frame) -> tuple[Tensor, Tensor]:
        """The posterior mean and standard deviation of the reported parameters, in their own units."""
        mean, log_std = self.learner.heads.moments(self.learner.body(frame.inputs))
        centre, scale = self._centre_and_scale(frame)
        low, high = self.box.low[: mean.shape[1]], self.box.high[: mean.shape[1]]
        return (centre + scale * mean).clamp(low, high), (scale * log_std.exp()).minimum((high - low) / 2)

    def sample(self, frame: Frame, n: int, generator: torch.Generator) -> Tensor:
        """Joint posterior draws of all parameters, (observations, n, parameters)."""
        posterior = self.learner.heads.mixture(self.learner.body(frame.inputs))
        theta, _ = self.box.from_unit(posterior.sample(frame.mean, frame.factor, n, generator))
        return theta.clamp(self.box.low, self.box.high)

    def _centre_and_scale(self, frame: Frame) -> tuple[Tensor, Tensor]:
        centre, slope = self.box.from_unit(frame.mean)
        reported = len(self.problem.param_names)
        return centre[:, :reported], (slope * torch.linalg.vector_norm(frame.factor, dim=2))[:, :reported]
