"""The HTTP side that both services share."""
