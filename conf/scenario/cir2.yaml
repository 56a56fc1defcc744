name: cir2
_target_: glnpipe.data.scenarios.cir2
initial_classes: 2
increment: 1
