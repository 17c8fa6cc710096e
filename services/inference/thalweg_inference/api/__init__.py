"""The inference service's endpoints."""

from thalweg_inference.api import datasets, estimators, physics, predictions, reports, studies

ROUTERS = [module.router for module in (estimators, predictions, datasets, physics, studies, reports)]
