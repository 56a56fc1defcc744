name: cir1
_target_: glnpipe.data.scenarios.cir1
initial_classes: 2
increment: 1
