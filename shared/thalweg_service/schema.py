"""The base of every request, and of options that requests contain."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Immutable, finite, and without unknown fields, so that a misspelt option is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
