"""The records that hold a simulation's state, by owner."""
