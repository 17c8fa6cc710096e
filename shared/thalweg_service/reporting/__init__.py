"""Figures and self-contained HTML pages. Matplotlib is slow to import, so import these modules only to draw."""
