name: knn
_target_: glnpipe.learners.baselines.distances.Neighbours
k: 5
buffer: 2000
standardise: true
