"""What reading and writing share: plain data, maths, and the marks that a bake leaves."""
