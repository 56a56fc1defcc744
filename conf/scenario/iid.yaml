name: iid
_target_: glnpipe.data.scenarios.iid
