"""The compiled half of likecore. Nothing here is public."""

# Raise this with likecore._base.core_check.INTERFACE whenever a call between the halves changes.
INTERFACE = 5
