name: slda
_target_: glnpipe.learners.baselines.simple.StreamingLDA
shrinkage: 0.03
standardise: true
