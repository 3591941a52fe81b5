"""The dialect that kernels are written in, and how they are compiled, cached and run on threads."""
