# Layers of one width under the output neuron, for searches over depth and width.
name: stack
depth: 2
width: 32
