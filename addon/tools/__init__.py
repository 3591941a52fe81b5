"""Tools that set a shot up. Each changes the scene only once its answer is known."""
