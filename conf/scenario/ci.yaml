name: ci
_target_: glnpipe.scenarios.ci
initial_classes: 2
increment: 1
