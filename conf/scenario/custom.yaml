name: custom
_target_: glnpipe.data.scenarios.custom
counts: ???  # a table's path, or {class: [count in each phase]}
reuse: false  # true lets samples repeat, so that the counts may pass a class's size
