"""A stand-in for a GPU. It computes on the CPU, but holds tensors and generators to CUDA's rules on mixing devices.

It says nothing of CUDA's own kernels, rounding, memory or speed.
"""

import re
from contextlib import contextmanager
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode

# An index that no machine has, so that tables cached for this device never reach a real one.
GPU, CPU = torch.device("cuda", 99), torch.device("cpu")
TAKES_HOST_SCALARS = re.compile(r"_*(foreach_|r)?(add|sub|mul|div|truediv|pow|where|eq|ne|lt|le|gt|ge|and|or)_*")
MAY_CROSS = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}


class DeviceError(Exception):
    pass


class Generator(torch.Generator):
    def __new__(cls, device=CPU):
        generator = super().__new__(cls)
        generator.home = torch.device(device)
        return generator

    @property
    def device(self):
        return self.home


def device_of(tensor):
    """The mark is on the storage, so views and parameters share it."""
    return getattr(tensor.untyped_storage(), "home", CPU)


def tensors_in(value):
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def placed(result, device):
    for tensor in tensors_in(result):
        tensor.untyped_storage().home = device
    return result


def moved(tensor, *args, **kwargs):
    device, dtype = device_of(tensor), tensor.dtype
    for target in (*args, *kwargs.values()):
        if isinstance(target, torch.Tensor):
            device, dtype = device_of(target), target.dtype
        elif isinstance(target, torch.dtype):
            dtype = target
        elif isinstance(target, torch.device | str):
            device = torch.device(target)
    return placed(tensor.to(dtype, copy=device != device_of(tensor)), device)


def common_device(name, operands):
    if name in ("__getitem__", "__setitem__") and device_of(operands[0]) == GPU:
        operands = [tensor for tensor in operands if tensor.is_floating_point()] + operands[:1]
    if TAKES_HOST_SCALARS.fullmatch(name):
        operands = [tensor for tensor in operands if tensor.ndim or device_of(tensor) == GPU]
    devices = set(map(device_of, operands))
    if len(devices) > 1:
        raise DeviceError(f"{name} mixes devices")
    return devices.pop() if devices else CPU


class Rules(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        if name in MAY_CROSS or name == "_parse_to" or func is torch.device:
            return func(*args, **kwargs)
        if name in ("to", "cpu"):
            return moved(*args, **kwargs) if name == "to" else moved(args[0], CPU)
        device = common_device(name, tensors_in([args, list(kwargs.values())]))
        if name in ("device", "is_cpu", "is_cuda"):
            return {"device": device, "is_cpu": device == CPU, "is_cuda": device == GPU}[name]
        if name in ("numpy", "__array__") and device == GPU:
            raise DeviceError("NumPy cannot read a tensor on the GPU")
        if kwargs.get("device") is not None:
            device, kwargs["device"] = torch.device(kwargs["device"]), CPU
        if kwargs.get("generator") is not None and kwargs["generator"].device != device:
            raise DeviceError(f"{name} has a generator of another device")
        result = func(*args, **kwargs)
        return placed(result, GPU) if device == GPU else result


@contextmanager
def pretend_gpu():
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser imports much of torch, which must see the real Generator.
    with mock.patch.object(torch, "Generator", Generator), Rules():
        yield GPU
