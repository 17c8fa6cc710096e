"""Writes both OpenAPI specs from the code or, with --check, fails if they have drifted from it."""

import json
import sys
from pathlib import Path

from thalweg_service.http.app import create_app
from thalweg_service.service import load_service

for service in map(load_service, ["thalweg_degeneracy", "thalweg_inference"]):
    path = Path(__file__).with_name(f"{service.name}.json")
    spec = json.dumps(create_app(service).openapi(), indent=2, ensure_ascii=False) + "\n"
    if "--check" not in sys.argv:
        path.write_text(spec, encoding="utf-8")
    elif path.read_text(encoding="utf-8") != spec:
        sys.exit(f"{path} does not match the code. Run `make openapi`.")
