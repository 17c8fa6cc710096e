"""Which columns belong together, found without any equation: mutual information, smooth surfaces and modes."""
