"""Degeneracies of a posterior, found as equations."""
