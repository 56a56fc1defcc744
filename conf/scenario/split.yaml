# Tasks of two classes, with two shared targets. For ten phases of ten classes, see experiment=split_cifar100.
name: split
_target_: glnpipe.data.scenarios.split
