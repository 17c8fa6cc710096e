"""Figures and pages for estimators and studies. Importing these modules imports Matplotlib."""
