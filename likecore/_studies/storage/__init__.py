"""A study on disk, and the checks before a run may reuse it."""
