name: fecam
_target_: glnpipe.learners.baselines.distances.FeCAM
diagonal: 1.0
off_diagonal: 1.0
power: 0.5
standardise: true
