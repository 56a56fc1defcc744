# Some classes leak from their home phase into all others (Si-Blurry, Moon et al. 2023).
name: blurry
_target_: glnpipe.data.scenarios.blurry
total_phases: 5
disjoint: 0.5  # the share of the classes that stay within one phase
blur: 0.1  # the share of each other class's samples that is dealt over all phases
