"""The parts of the traffic light benchmark."""
