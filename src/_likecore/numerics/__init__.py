"""Special functions, random variates, small linear algebra and vector kernels."""
