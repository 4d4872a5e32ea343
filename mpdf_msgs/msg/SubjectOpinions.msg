# Read it with `subject_field: opinions[].subject`.

std_msgs/Header header
SubjectOpinion[] opinions
