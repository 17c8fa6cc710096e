"""Options that come as the text fields of a form."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic_core import from_json

from thalweg_service.errors import InvalidInputError
from thalweg_service.schema import user_input

Options = TypeVar("Options", bound=BaseModel)


def form_options(model: type[Options], fields: Mapping[str, list[str]], json_fields: tuple[str, ...]) -> Options:
    """`param_names` may come as repeated fields, a JSON list, or a list with commas."""
    options: dict[str, Any] = {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
    if isinstance(names := options.get("param_names"), str) and not names.lstrip().startswith("["):
        options["param_names"] = [name.strip() for name in names.split(",")]
    for name in ("param_names", *json_fields):
        if isinstance(options.get(name), str):
            options[name] = parsed_json(options[name], f"{name} must be JSON")
    with user_input():
        return model.model_validate(options)


def parsed_json(text: bytes | str, complaint: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=True)
    except ValueError as error:
        raise InvalidInputError(f"{complaint}: {error}.") from None
