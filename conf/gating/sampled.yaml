name: sampled
_target_: glnpipe.learners.gln.adaptive.Sampled
prototypes: 48
window: 100
