name: permuted
_target_: glnpipe.data.scenarios.permuted
tasks: 5
