import pytest
import torch

from thalweg_inference.estimators import components


def test_the_leading_components_of_many_features_are_those_of_a_full_decomposition(monkeypatch):
    generator = torch.Generator().manual_seed(0)
    causes, response, noise = (torch.randn(shape, generator=generator) for shape in [(600, 3), (3, 200), (600, 200)])
    features = ((causes * torch.tensor([1000, 3, 0.3])) @ response + noise).double()
    features -= features.mean(0)
    full = components.principal_components(features, torch.ones(200))
    monkeypatch.setattr(components, "_MOST_DECOMPOSED", 100)
    monkeypatch.setattr(components, "_LEADING", 25)
    leading = components.principal_components(features, torch.ones(200))

    assert (len(leading.variances), leading.above_noise, full.above_noise) == (25, 3, 3)
    assert leading.variances[:3].numpy() == pytest.approx(full.variances[:3].numpy(), rel=0.01)
    scores = features @ leading.axes / leading.variances.sqrt()
    torch.testing.assert_close(scores.T.cov(), torch.eye(25, dtype=torch.float64), atol=1e-6, rtol=0)
