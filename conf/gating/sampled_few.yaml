# sampled, with few regions: an online cell holds a weight for each class and feature.
defaults:
  - sampled
  - _self_

name: sampled_few
prototypes: 8
