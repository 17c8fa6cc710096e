"""The degeneracy service's endpoints."""

from thalweg_degeneracy.api import analyses, fisher, reports, samples

ROUTERS = [module.router for module in (samples, analyses, fisher, reports)]
