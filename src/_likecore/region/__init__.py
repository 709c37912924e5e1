"""The extremes of any function over a confidence region, where Newton's method cannot establish them."""
