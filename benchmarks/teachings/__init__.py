"""The parts of the teaching benchmark."""
