# A source's scores for one of the things that it sees.

string subject
Hypothesis[] results
