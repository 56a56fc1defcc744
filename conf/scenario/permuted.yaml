name: permuted
_target_: glnpipe.scenarios.permuted
tasks: 5
