"""DegenDetector's method: a separable relation, fitted one component at a time by PySR."""
