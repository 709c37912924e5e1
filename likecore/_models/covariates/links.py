"""Moved to likecore._models.links."""

from likecore._models.domains import Domain
from likecore._models.links import Link, default_link, link

__all__ = ["is_identity", "link"]


def is_identity(domain: Domain) -> bool:
    return default_link(domain) is Link.IDENTITY
