name: tiny
layers: [8, 1]
