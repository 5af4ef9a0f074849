"""Records and pins."""
