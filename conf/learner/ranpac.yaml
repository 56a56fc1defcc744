name: ranpac
_target_: glnpipe.learners.baselines.random_features.RanPAC
projections: 10000
ridge: 0.1
standardise: true
