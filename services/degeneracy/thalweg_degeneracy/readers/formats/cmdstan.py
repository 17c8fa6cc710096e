"""CmdStan: one CSV file a chain, with its settings in comments."""

import re
from dataclasses import replace

import numpy as np

from thalweg_degeneracy.readers.formats import text
from thalweg_degeneracy.samples import Draws, Order
from thalweg_service.errors import InvalidInputError
from thalweg_service.tables import TextTable


def recognises(table: TextTable) -> bool:
    return any("stan_version_major" in comment for comment in table.comments[:5])


def read(table: TextTable) -> Draws:
    settings = dict(re.findall(r"(?m)^#\s*(\w+) ?= ?(\S+)", "\n".join(reversed(table.comments))))
    draws = text.as_draws(table, "CmdStan")
    draws = replace(draws, weights=np.ones(len(draws.values)))
    method = settings.get("method", "sample")
    if method == "optimize":
        raise InvalidInputError("this is the output of Stan's optimiser, which holds no posterior samples.")
    if method == "variational":
        draws = draws.of_rows(slice(1, None)).noting("Dropped the first row, the mean of the approximation.")
    if method in ("variational", "pathfinder", "laplace"):
        return replace(draws, order=Order.INDEPENDENT)
    # RStan writes warmup where CmdStan writes num_warmup.
    warmup = int(settings.get("num_warmup") or settings.get("warmup") or 0)
    if settings.get("save_warmup", "0").lower() in ("1", "true") and settings.get("algorithm") != "fixed_param":
        saved = -(-warmup // int(settings.get("thin", 1)))
        draws = draws.of_rows(slice(saved, None)).noting(f"Dropped {saved:,} rows of saved warm-up from each chain.")
    return replace(draws, order=Order.MARKOV, burn_in_removed=warmup > 0)
