"""Entry points for Python. Each call does one chunk of work without the GIL."""
