"""Small set-ups, made of ordinary rigid bodies and constraints, that are ready to bake."""
