# What one source said in one case. Where its refinement came in time, it is that.

string name
# False if it had no opinion. Its label is then empty, and its numbers are 0.
bool heard
bool refined
# False also if it conceded.
bool voted
# Its most probable label, and the probability that it gave to that.
string label
float64 confidence
# That confidence, calibrated by how often the source has been right.
float64 worth
# In the order of `labels`.
float64[] probabilities
