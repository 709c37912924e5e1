"""Sums or solves for whatever a family has no closed form for."""
