"""The jobs of the inference service."""
