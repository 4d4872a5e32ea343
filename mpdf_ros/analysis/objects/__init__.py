"""The tools, for objects."""
