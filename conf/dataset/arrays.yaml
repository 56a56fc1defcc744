name: arrays
_target_: glnpipe.data.sources.arrays.Arrays
path: ???
keep: []  # features, counted from 0, to learn though they look like row numbers
label_case: auto  # whether cat and Cat are one class; or join, keep
