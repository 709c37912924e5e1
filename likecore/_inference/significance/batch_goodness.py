from likecore._inference.significance.goodness import fit_pvalues as fit_pvalues  # TEMPORARY
