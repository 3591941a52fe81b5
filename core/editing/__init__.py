"""Checks bodies, joints and fields, writes them into the world, and follows their keys."""
