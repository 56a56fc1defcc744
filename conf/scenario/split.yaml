name: split
_target_: glnpipe.scenarios.split
