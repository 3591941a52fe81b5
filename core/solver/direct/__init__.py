"""The exact solve: Newton's method with a sparse factorisation."""
