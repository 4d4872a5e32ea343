"""The models that an agent runs itself: a small one always, a costly one when it refines."""
