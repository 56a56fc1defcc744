name: medium
layers: [100, 1]
