name: ncm
_target_: glnpipe.learners.simple.NearestMean
unit_length: false
