name: cir2
_target_: glnpipe.scenarios.cir2
initial_classes: 2
increment: 1
