"""Neural estimators: a source of simulations goes into `training.train`, and an `Estimator` comes out."""
