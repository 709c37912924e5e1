"""Shows Python the enum of reasons.pxd."""
