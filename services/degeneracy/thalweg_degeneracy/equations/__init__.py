"""Equations as small trees: built, evaluated, differentiated, measured, parsed and printed without SymPy."""
