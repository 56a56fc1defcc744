name: stumps
_target_: stumps.Stumps
questions: 3
