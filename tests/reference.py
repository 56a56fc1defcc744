"""The thesis's equations, one sample and one neuron at a time, in float64. Only random draws come from glnpipe."""

import numpy as np

L = np.log(0.99 / 0.01)


class Halfspace:
    def __init__(self, gating, neuron, hyperplanes):
        self.planes = [gating.draw(neuron * hyperplanes + i) for i in range(hyperplanes)]

    def region(self, z):
        return tuple(vectors[1] @ z > -offsets[1] for vectors, offsets in self.planes)

    def learn(self, z, head):
        return self.region(z)


class Prototype:
    """A region is named by its prototype's place and birth, so a new prototype has a new cell."""

    def __init__(self, prototypes=()):
        self.prototypes = {(place, 0): p for place, p in enumerate(prototypes)}
        self.seen = 0

    def region(self, z):
        return min(sorted(self.prototypes), key=lambda key: np.linalg.norm(self.prototypes[key] - z), default=(0, 0))

    def put(self, place, prototype):
        self.prototypes = {key: p for key, p in self.prototypes.items() if key[0] != place}
        self.prototypes[place, self.seen] = prototype

    def learn(self, z, head):
        self.seen += 1
        return self.region(z)


class Sampled(Prototype):
    def __init__(self, gating, neuron, window):
        super().__init__()
        self.gating, self.neuron, self.window, self.counts, self.owners = gating, neuron, window, {}, {}

    def learn(self, z, head):
        region = super().learn(z, head)
        nth = self.counts[head] = self.counts.get(head, -1) + 1
        if nth < self.window:
            place = self.gating.places(head)[self.neuron, nth]
            if place >= 0 and self.owners.get(place, 0) <= head:
                self.owners[place] = head
                self.put(place, z)
        return region


class Growing(Prototype):
    def __init__(self, mask, most, patience):
        super().__init__()
        self.mask, self.most, self.patience, self.used, self.steps, self.last = (mask, most, patience, {}, [], None)

    def learn(self, z, head):
        threshold = np.mean(self.steps or 0)
        if self.last is not None:
            self.steps.append(np.linalg.norm(z - self.last))
        self.last, region = z, super().learn(z, head)
        far = not self.prototypes or (
            self.mask[self.seen - 1] and np.linalg.norm(self.prototypes[region] - z) > threshold
        )
        if far and len(self.prototypes) < self.most:
            place = min(set(range(self.most)) - {key[0] for key in self.prototypes})
            self.put(place, z)
            region = place, self.seen
        self.used[region] = self.seen
        self.prototypes = {key: p for key, p in self.prototypes.items() if self.seen - self.used[key] < self.patience}
        return region


class Reference:
    def __init__(self, gates, lr):
        self.gates, self.lr, self.samples, self.classes, self.cells = gates, lr, [], [], {}

    def logits(self, x, label=None):
        """The output for each class. With a label, every neuron then learns."""
        if label is not None:
            self.samples.append(x.astype(float))
            self.classes += [label] * (label not in self.classes)
        z = (x - np.mean(self.samples, 0)) / (np.std(self.samples, 0) + 1)
        h = dict.fromkeys(self.classes, z)
        for i, layer in enumerate(self.gates):
            regions = [gate.region(z) if label is None else gate.learn(z, self.classes.index(label)) for gate in layer]
            for c in self.classes:
                inputs, outputs = np.append(np.clip(h[c], -L, L), 1), []
                for j, region in enumerate(regions):
                    w = self.cells.get((i, j, region, c), np.zeros(len(inputs)))
                    outputs.append(w @ inputs)
                    if label is not None:
                        error = 1 / (1 + np.exp(-np.clip(outputs[-1], -L, L))) - (c == label)
                        self.cells[i, j, region, c] = np.clip(w - self.lr * error * inputs, -200, 200)
                h[c] = np.array(outputs)
        return np.array([h[c][0] for c in self.classes])
