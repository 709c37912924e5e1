"""Models that users write."""
