# The opinions behind one decision, for plots. The stamp is that of the decision.

std_msgs/Header header
# Empty unless the sources speak of many subjects.
string subject
string[] labels
# Every source, in the order of the config, so that each keeps its place in a plot.
SourceOpinion[] sources
