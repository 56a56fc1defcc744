name: small
layers: [32, 1]
