"""Finds set-ups that can be baked, but probably not as the user means them."""
