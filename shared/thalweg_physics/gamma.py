"""Exact gamma variates, several times faster than torch draws them on a CPU."""

import torch
from torch import Tensor


def standard_gamma(shape: Tensor, n: int, generator: torch.Generator) -> Tensor:
    """(n, len(shape)) draws with unit scale. Every shape must exceed 1/3."""
    # torch.distributions.Gamma draws with _standard_gamma too, but takes no generator.
    if shape.device.type != "cpu":
        return torch._standard_gamma(shape.expand(n, -1), generator)
    # One vectorised round of Marsaglia and Tsang's rejection method. The 1% that it rejects go to torch's scalar loop.
    d = shape - 1 / 3
    normal = torch.randn(n, len(shape), generator=generator)
    cube = (normal * (9 * d).rsqrt()).add_(1).clamp_(min=1e-10).pow_(3)
    acceptance = cube.log().sub_(cube).add_(1).mul_(d).addcmul_(normal, normal, value=0.5).exp_()
    rows, columns = (torch.rand(n, len(shape), generator=generator) > acceptance).nonzero(as_tuple=True)
    return cube.mul_(d).index_put_((rows, columns), torch._standard_gamma(shape[columns], generator))
