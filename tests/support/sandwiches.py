"""The sandwich, as the textbooks write it."""

import numpy as np


def sandwich(scores, information, weights=1, cluster=None):
    weighted = np.reshape(weights, (-1, 1)) * scores
    meat = scores.T @ weighted
    if cluster is not None:
        totals = np.array([weighted[np.asarray(cluster) == each].sum(axis=0) for each in np.unique(cluster)])
        meat = totals.T @ totals * len(totals) / (len(totals) - 1)
    return np.linalg.solve(information, np.linalg.solve(information, meat).T)
