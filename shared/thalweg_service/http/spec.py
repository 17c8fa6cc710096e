"""Amendments to the OpenAPI spec that FastAPI writes."""

from typing import Any

from thalweg_service.http.guards import PROTECTED


def amended(spec: dict[str, Any]) -> dict[str, Any]:
    _declare_token(spec)
    _plain_tuples(spec)
    return spec


def _declare_token(spec: dict[str, Any]) -> None:
    """FastAPI cannot see it, because it is checked before a request gets there."""
    scheme = {"type": "http", "scheme": "bearer", "description": "`thalweg token` prints it."}
    spec["components"]["securitySchemes"] = {"token": scheme}
    for path, operations in spec["paths"].items():
        if path.startswith(PROTECTED):
            for operation in operations.values():
                operation["security"] = [{"token": []}]


def _plain_tuples(node: Any) -> None:
    """Write a tuple of one type as an array of fixed length, as many tools do not know `prefixItems`."""
    if isinstance(node, dict):
        if (items := node.get("prefixItems")) and items.count(items[0]) == len(items):
            node["items"] = node.pop("prefixItems")[0]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _plain_tuples(child)
