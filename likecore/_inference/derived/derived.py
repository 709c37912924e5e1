from likecore._api.derived import Derived as Derived  # TEMPORARY
