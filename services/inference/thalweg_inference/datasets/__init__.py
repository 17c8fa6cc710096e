"""Users' own suites of simulations: checked on the way in, kept on disk, and served to training as a `Source`."""
