"""One module per built-in family."""
