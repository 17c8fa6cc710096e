"""One seed, and a separate stream of random numbers for each use of it."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field

Seed = Annotated[int, Field(ge=0, lt=2**63)]


def generator_for(purpose: str, seed: int, device: torch.device | str = "cpu") -> torch.Generator:
    """No other purpose shares this stream, whatever its seed, so test data are never training data."""
    state = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1)
    return torch.Generator(device).manual_seed(int(state[0]))
