"""Groups the bodies that touch or are joined."""
