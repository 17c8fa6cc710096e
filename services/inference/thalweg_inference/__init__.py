"""Neural estimators that marginalise over baryonic effects."""
