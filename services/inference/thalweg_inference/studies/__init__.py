"""The analyses of Villaescusa-Navarro et al. (2022), for any estimator."""
