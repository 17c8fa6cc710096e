"""Timings, beside peers where there are any. `make bench` runs them all."""
