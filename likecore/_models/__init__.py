"""What a model is, and the models themselves."""
