# An abstention about one of many subjects, put to a person.

string subject
OperatorRequest request
