"""Toy cosmological models, their likelihoods and exact posteriors, and Fisher-matrix algebra."""
