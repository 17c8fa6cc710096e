"""The Python client and the `thalweg` command."""
