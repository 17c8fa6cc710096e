import os

import pytest
from hypothesis import settings

from benchmarks.harness import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests must never reach the services or the data of whoever runs them.
for name in [name for name in os.environ if name.startswith("THALWEG_") and not name.startswith("THALWEG_PYSR")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def services():
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def inference(services):
    return services.inference


@pytest.fixture(scope="session")
def degeneracy(services):
    return services.degeneracy
