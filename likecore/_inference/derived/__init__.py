"""Inference on functions of the parameters."""
