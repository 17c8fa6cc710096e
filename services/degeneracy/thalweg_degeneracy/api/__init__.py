"""The degeneracy service's endpoints."""

from importlib import import_module
from pkgutil import iter_modules

_modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
ROUTERS = [module.router for module in _modules if hasattr(module, "router")]
