name: gaussian
_target_: glnpipe.learners.gln.adaptive.Gaussian
prototypes: 48
window: 32
spread: 0.3
