"""Endpoints that take either JSON or a form of files and options. They read the body themselves, as it may be huge."""

from collections.abc import Mapping
from typing import Any, get_origin

from pydantic import BaseModel
from pydantic_core import from_json

from thalweg_service.errors import InvalidInputError
from thalweg_service.schema import user_input


def from_form[Model: BaseModel](model: type[Model], fields: Mapping[str, list[str]]) -> Model:
    """A mapping comes as JSON. `param_names` may come as repeated fields, a JSON list, or a list with commas."""
    options: dict[str, Any] = {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
    if isinstance(names := options.get("param_names"), str) and not names.lstrip().startswith("["):
        options["param_names"] = [name.strip() for name in names.split(",")]
    for name in ("param_names", *_mappings(model)):
        if isinstance(options.get(name), str):
            options[name] = _parsed(options[name], f"{name} must be JSON")
    with user_input():
        return model.model_validate(options)


def from_body[Model: BaseModel](model: type[Model], body: bytes) -> Model:
    # Parsing first takes less memory than model_validate_json.
    with user_input():
        return model.model_validate(_parsed(body, "The body is neither multipart nor JSON"))


def json_or_form(
    body: type[BaseModel], example: dict[str, Any], options: type[BaseModel], files: dict[str, Any]
) -> dict[str, Any]:
    """The `openapi_extra` of an endpoint that takes JSON or a form. `files` has the schema of each file field."""
    form = options.model_json_schema()
    content = {
        "application/json": {"schema": body.model_json_schema(), "example": example},
        "multipart/form-data": {
            "schema": form | {"properties": files | form["properties"], "required": [*files]},
            "encoding": {name: {"contentType": "application/json"} for name in _mappings(options)},
        },
    }
    return {"requestBody": {"required": True, "content": content}}


def _mappings(model: type[BaseModel]) -> list[str]:
    return [name for name, field in model.model_fields.items() if get_origin(field.annotation) is dict]


def _parsed(text: bytes | str, complaint: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=True)
    except ValueError as error:
        raise InvalidInputError(f"{complaint}: {error}.") from None
