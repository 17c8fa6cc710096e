import numpy as np
import pytest

from thalweg_inference.datasets.files import Table
from thalweg_inference.datasets.intake import SuiteOptions, store_suite
from thalweg_inference.datasets.suite import Suite


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def suite_of(tmp_path_factory):
    def stored(data, theta, **options):
        folder = tmp_path_factory.mktemp("suite")
        store_suite(Table(np.asarray(data)), Table(np.asarray(theta)), SuiteOptions(**options), folder)
        return Suite.open(folder)

    return stored
