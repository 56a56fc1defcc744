name: random
_target_: glnpipe.learners.baselines.simple.Random
