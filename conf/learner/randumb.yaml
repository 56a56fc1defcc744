name: randumb
_target_: glnpipe.learners.baselines.random_features.RanDumb
projections: 10000
gamma: 1.0
ridge: 0.03
standardise: true
