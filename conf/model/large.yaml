name: large
layers: [100, 50, 1]
