"""Users' containers become arrays."""
