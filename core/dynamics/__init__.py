"""Forces, motion and rest of single bodies."""
