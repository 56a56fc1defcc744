name: iid
_target_: glnpipe.scenarios.iid
