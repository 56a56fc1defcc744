name: gaussian
_target_: glnpipe.learners.gln.gating.Gaussian
prototypes: 48
window: 32
spread: 0.3
