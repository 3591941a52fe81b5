"""Turns contacts and joints into constraint rows."""
