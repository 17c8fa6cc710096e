"""The inference service, as the job system sees it."""

from importlib import import_module
from pathlib import Path

import torch

from thalweg_service.jobs.task import Task
from thalweg_service.service import Service

_here = Path(__file__).parent
_files = [*_here.glob("tasks.py"), *_here.glob("tasks/*.py")]
_modules = [import_module(".".join(path.relative_to(_here.parent).with_suffix("").parts)) for path in _files]
_tasks = {each.kind: each for module in _modules for each in vars(module).values() if isinstance(each, Task)}

SERVICE = Service(
    name="inference",
    package="thalweg_inference",
    summary="Neural estimators that marginalise over baryonic effects, measured against the Bayes floor.",
    tasks=list(_tasks.values()),
    limit_threads=torch.set_num_threads,
    warm_up=lambda: [module.warm_up() for module in _modules if hasattr(module, "warm_up")],
)
