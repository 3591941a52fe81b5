"""Geometry nodes: the instances that they give, and the trees that Cairn builds."""
