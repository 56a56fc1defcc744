name: sampled
_target_: glnpipe.learners.gln.gating.Sampled
prototypes: 48
window: 100
