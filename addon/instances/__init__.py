"""What instances need of Blender: their settings, their geometry, and the nodes that play them."""
