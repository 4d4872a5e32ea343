# The arbiter's answer about one of the things that its sources name, such as one light.

string subject
Decision decision
