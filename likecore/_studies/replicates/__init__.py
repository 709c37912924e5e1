"""The work on one chunk of replicates: its analyses, their truths, and the totals that are kept."""
