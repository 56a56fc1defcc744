name: arrays
_target_: glnpipe.data.sources.arrays.Arrays
path: ???
