name: prototype
_target_: glnpipe.learners.gln.gating.Prototype
prototypes: 50
spread: 0.05
