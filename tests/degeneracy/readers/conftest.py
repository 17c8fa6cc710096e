import numpy as np
import pytest


@pytest.fixture
def values():
    return np.random.default_rng(0).normal([1, 20, 300], [0.1, 1, 10], size=(300, 3))


@pytest.fixture
def counts():
    return np.random.default_rng(1).geometric(0.4, 300).astype(float)


@pytest.fixture
def misfit(values):
    return (((values - [1, 20, 300]) / [0.1, 1, 10]) ** 2).sum(axis=1) / 2


@pytest.fixture
def write(tmp_path):
    """Write a file of text, or of columns between a header and a footer."""

    def write(name, *columns, header="", footer="", separator=" "):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(columns[0], str):
            path.write_text(columns[0])
        else:
            np.savetxt(path, np.column_stack(columns), delimiter=separator, header=header, footer=footer, comments="")
        return path

    return write
