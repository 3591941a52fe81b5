"""Motion as keyframes, and their removal. The user's own animation survives both."""
