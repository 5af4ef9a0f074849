"""Saved sessions, brought in from files."""
