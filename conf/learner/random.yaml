name: random
_target_: glnpipe.learners.simple.Random
