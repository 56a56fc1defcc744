name: ncm
_target_: glnpipe.learners.baselines.simple.NearestMean
unit_length: false
standardise: true
