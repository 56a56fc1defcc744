name: custom
_target_: glnpipe.data.scenarios.custom
counts: ???  # a table's path, or {class: [count in each phase]}
