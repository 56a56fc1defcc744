name: split
_target_: glnpipe.data.scenarios.split
