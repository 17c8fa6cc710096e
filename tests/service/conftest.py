from contextlib import ExitStack, contextmanager

import pytest

from tests.service.cluster import Cluster, postgres, redis

MODES = ["embedded", *(pytest.param(mode, marks=pytest.mark.slow) for mode in ("redis", "redis+postgres"))]


@contextmanager
def cluster_in(mode, folder, **settings):
    with ExitStack() as stack:
        broker = stack.enter_context(redis()) if "redis" in mode else None
        database = stack.enter_context(postgres()) if "postgres" in mode else None
        yield stack.enter_context(Cluster(folder, broker, database, **settings))


@pytest.fixture(scope="package", params=MODES)
def toy(request, tmp_path_factory):
    """A toy service that tests share, and must leave idle and whole."""
    with cluster_in(request.param, tmp_path_factory.mktemp("toy")) as cluster:
        yield cluster


@pytest.fixture
def start(tmp_path):
    """Starts a toy service that the test may break."""
    with ExitStack() as stack:
        yield lambda mode, folder=tmp_path, **settings: stack.enter_context(cluster_in(mode, folder, **settings))
