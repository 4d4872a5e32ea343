"""`--against`: the arbiter beside the user's own stop flag or label."""
