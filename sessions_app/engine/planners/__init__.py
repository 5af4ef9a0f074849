"""Pure functions from a view to the folds and trims that it should get."""
