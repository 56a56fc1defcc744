name: linear
layers: [1]
gated: false  # one region
