"""Looks at a scene as the solver sees it. This serves Cairn's own tools, and is not public."""

from .inspector import joint_shares
from .touches import Touches, centres_of_mass, touches

__all__ = ["Touches", "centres_of_mass", "joint_shares", "touches"]
