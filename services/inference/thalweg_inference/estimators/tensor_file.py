"""Tensors and a JSON record in one safetensors file, which is replaced whole or not at all."""

from pathlib import Path

import safetensors
import safetensors.torch
from pydantic import BaseModel
from torch import Tensor

from thalweg_service.files import replacing

_RECORD = "thalweg"


def write(path: Path, tensors: dict[str, Tensor], record: BaseModel) -> None:
    on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(on_host, {_RECORD: record.model_dump_json()}))


def read(path: Path) -> tuple[dict[str, Tensor], str]:
    """The tensors, on the CPU, and the record's JSON, which is empty if the file is another program's."""
    with safetensors.safe_open(path, "pt") as file:
        names = file.keys()
        return {name: file.get_tensor(name).clone() for name in names}, (file.metadata() or {}).get(_RECORD, "")
