name: ci
_target_: glnpipe.data.scenarios.ci
initial_classes: 2
increment: 1
