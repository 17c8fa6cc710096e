"""Diagnostics of a result: its figures, and the page that shows them."""
