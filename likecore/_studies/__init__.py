"""Plans, runs, merges and stores sweeps."""
