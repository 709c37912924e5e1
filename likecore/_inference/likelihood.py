from likecore._api.results import Likelihood as Likelihood  # TEMPORARY
