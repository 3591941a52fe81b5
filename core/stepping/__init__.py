"""Takes the world from one frame to the next."""
