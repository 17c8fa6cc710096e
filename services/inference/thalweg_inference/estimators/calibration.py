"""Last adjustments, on simulations that gradient descent never saw."""

import torch
from torch import Tensor

from thalweg_inference.estimators.mixture import Whitened
from thalweg_inference.estimators.network import Heads, Learner, Lesson


@torch.no_grad()
def calibrate(learner: Learner, validation: list[Lesson]) -> None:
    """Scale the correction to each mean, each error bar and the joint posterior's widths, by maximum likelihood."""
    held_out = Lesson.join([lesson._replace(inputs=learner.body(lesson.inputs)) for lesson in validation])
    heads = learner.heads
    mean, log_std = heads.moments(held_out.inputs)
    mean, error = mean * (-log_std).exp(), held_out.error * (-log_std).exp()
    heads.trust.copy_(((mean * error).sum(0) / mean.square().sum(0)).nan_to_num(0.0).clamp(0, 1))
    heads.log_std_widening.copy_((error - heads.trust * mean).square().mean(0).clamp(min=1e-12).log() / 2)
    heads.log_joint_widening.copy_(_joint_widening(heads, held_out.split(8192)[0]))


def _joint_widening(heads: Heads, held_out: Lesson) -> Tensor:
    mixture, truth = heads.mixture(held_out.inputs), Whitened(held_out.value, held_out.lower, held_out.upper)
    widening = torch.zeros_like(heads.log_joint_widening, requires_grad=True)
    optimiser = torch.optim.LBFGS([widening], max_iter=10, tolerance_grad=2e-3, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        widened = mixture._replace(log_stds=mixture.log_stds + widening.clamp(-1, 3)[:, None])
        value = -widened.log_density(truth).mean()
        torch.autograd.backward(value)
        return value.detach()

    optimiser.step(loss)
    return widening.clamp(-1, 3)


def strangest_allowed(strangeness: Tensor) -> Tensor:
    """A margin beyond the strangest simulation seen. The floors keep a small suite from crying wolf."""
    return (1.2 * strangeness.amax(0)).maximum(strangeness.new_tensor([1.3, 5.0, 5.0]))
