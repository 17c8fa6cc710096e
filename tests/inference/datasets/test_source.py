import numpy as np
import pytest
import torch

from thalweg_inference.datasets.source import SuiteSource, problem_of
from thalweg_inference.estimators.summaries import Summary
from thalweg_service.progress import silent


@pytest.mark.parametrize(("deadline", "share"), [(np.inf, 1), (0, 4096 / 9000)])
def test_past_the_deadline_both_parts_shrink_alike_and_stay_apart(suite_of, rng, deadline, share):
    theta = rng.random((10_000, 1))
    suite = suite_of(theta, theta)
    source = SuiteSource(suite, problem_of(suite.description, None))
    summary = Summary(source.problem, "default")
    for part, draw in source.features(summary, silent, deadline)._asdict().items():
        drawn, features = draw(10_000, torch.Generator())
        assert len(drawn) == pytest.approx(share * len(suite.rows(part)), abs=2)
        assert np.isin(drawn, theta[suite.rows(part)]).all()
        assert torch.equal(features, summary(drawn))
