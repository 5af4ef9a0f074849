"""Sessions, and all that a person can do to their context."""
