"""Turns a Scene into the tables of a World."""
