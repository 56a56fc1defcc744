name: halfspace
_target_: glnpipe.learners.gln.gating.Halfspace
hyperplanes: 6
spread: 0.05
