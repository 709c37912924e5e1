"""Formulas. formulaic parses them and codes their factors; the values of the factors are computed here."""
