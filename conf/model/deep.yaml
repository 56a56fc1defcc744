name: deep
layers: [100, 100, 100, 1]
