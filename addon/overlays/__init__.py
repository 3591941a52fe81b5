"""What Cairn draws in the 3D viewport."""
