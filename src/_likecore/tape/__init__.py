"""The interpreter for models that users write."""
