import numpy as np
import pytest

from thalweg import Client

SPECTRUM = {"kind": "spectrum", "baryons": "none", "k_max": 0.1}


@pytest.fixture(scope="session")
def addresses(services):
    """What a user would put in the environment."""
    return {
        "THALWEG_INFERENCE_URL": str(services.inference.base_url),
        "THALWEG_DEGENERACY_URL": str(services.degeneracy.base_url),
        "THALWEG_TOKEN": services.inference.headers["authorization"].removeprefix("Bearer "),
    }


@pytest.fixture(scope="session")
def client(addresses):
    *urls, token = addresses.values()
    with Client(*urls, token=token) as client:
        yield client


@pytest.fixture(scope="session")
def estimator(client):
    return client.inference.train(SPECTRUM, max_samples=300_000)


@pytest.fixture(scope="session")
def law():
    """x, y and a bystander, with y x² = 3 to one per cent."""
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 3, 1500)
    return np.column_stack([x, 3 / x**2 * np.exp(rng.normal(0, 0.01, len(x))), rng.normal(size=len(x))])
