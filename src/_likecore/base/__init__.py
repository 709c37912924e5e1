"""Memory, arrays, interruption and tolerances."""
