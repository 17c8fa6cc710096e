"""The toy models as users meet them: requests checked, and answers in plain records."""
