name: arrays
_target_: glnpipe.data.arrays.Arrays
path: ???
