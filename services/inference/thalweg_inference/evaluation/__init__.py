"""How good an estimator is: on held-out data, and against the best that is possible."""
