"""Folds and trims: who drafts them, the one queue that they share, and their audit."""
