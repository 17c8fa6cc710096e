"""From a tuple of columns to an equation: engines propose forms, and one procedure fits, chooses and rounds."""
