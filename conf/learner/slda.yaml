name: slda
_target_: glnpipe.learners.simple.StreamingLDA
shrinkage: 0.03
