"""The data on disk: whether it is still there, and the space that it takes."""
