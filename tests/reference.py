"""The equations of docs/method.md, one sample and one neuron at a time, in float64.

Only random draws come from glnpipe.
"""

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


class Thesis:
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


def sigmoid(logit):
    return 1 / (1 + np.exp(-logit))


def is_power_of_two(n):
    return np.log2(n) % 1 == 0


class Default:
    """`learner=gln`, for two layers. Classes are 0, 1, ... in the order of arrival."""

    def __init__(self, gates, features, lr, upper_lr, warmup, decay, base, centroids, **_):
        self.gates, self.features, self.period = gates, features, max(2 * features, 32)
        self.lr, self.upper_lr, self.warmup, self.decay, self.base, self.most = (
            lr,
            upper_lr,
            warmup,
            decay,
            base,
            centroids,
        )
        self.x, self.y, self.cells, self.memory = [], [], {}, {}
        self.frequencies, self.clusters, self.made = [], [], []
        self.means, self.lda_units, self.covariance = [], np.ones(features), np.eye(features)

    def units(self):
        spans = np.ptp(self.x, axis=0)
        return np.where(spans > 0, spans, np.inf)

    def solve(self):
        """Streaming LDA, on its schedule."""
        x, y, n = np.array(self.x), np.array(self.y), len(self.y)
        factorise = n % self.period == 0 or (is_power_of_two(n) and self.period // 64 <= n < self.period)
        if not (factorise or is_power_of_two(np.sum(y == y[-1])) or n % (self.period // 8) == 0):
            return
        self.means = np.array([x[y == c].mean(0) for c in range(y.max() + 1)])
        if factorise:
            self.lda_units = self.units()
            residuals = (x - self.means[y]) / self.lda_units
            within = residuals.T @ residuals / n
            self.covariance = 0.9 * within + 0.1 * (within.diagonal().mean() or 1) * np.eye(self.features)
        self.lda_units = np.maximum(self.lda_units, self.units() / 2)

    def margins(self, x):
        margins = np.zeros(len(self.frequencies))
        if len(self.means) > 1:
            gaps = (x - self.means) / self.lda_units
            scores = np.array([-gap @ np.linalg.solve(self.covariance, gap) / 2 for gap in gaps])
            margins[: len(scores)] = [score - np.delete(scores, c).max() for c, score in enumerate(scores)]
        return self.base * margins

    def rarity(self, label):
        recent = self.frequencies
        if label == len(recent):
            recent.append((sum(recent) or 1) / (len(recent) + 1))
        step = 1 / (50 * len(recent))
        recent[:] = [(1 - step) * frequency + step * (c == label) for c, frequency in enumerate(recent)]
        return np.mean(recent) / recent[label]

    def learn(self, x, label):
        """The logits of a real sample, from before it was learned."""
        x = x.astype(float)
        self.x.append(x)
        self.y.append(label)
        if label == len(self.clusters):
            self.clusters.append([[] for _ in range(self.most)])
            self.made.append(0)
        logits = self.network(x, label, self.rarity(label))
        self.solve()

        def added_scatter(members):
            return len(members) / (len(members) + 1) * np.sum((x - np.mean(members, 0)) ** 2) if members else 0

        own = min(self.clusters[label], key=added_scatter)
        own.append(x)
        rare = np.argmin(self.frequencies)
        if self.frequencies[rare] < self.frequencies[label] / 2:
            self.made[rare] += 1
            sizes = np.cumsum([len(members) for members in self.clusters[rare]])
            chosen = self.clusters[rare][np.searchsorted(sizes, self.made[rare] * (5**0.5 - 1) / 2 % 1 * sizes[-1])]
            self.network(np.mean(chosen, 0) + x - np.mean(own, 0), rare, self.rarity(rare))
        return logits

    def network(self, x, label=None, rarity=None):
        z = (x - np.mean(self.x, 0)) / self.units()
        lower, (upper,) = [[g.region(z) if label is None else g.learn(z, label) for g in gates] for gates in self.gates]
        h, logits = np.append(np.clip(z, -L, L), 1), []
        weight = 0 if label is None else rarity * len(self.x) / (len(self.x) + self.warmup)
        for c, base in enumerate(self.margins(x)):
            outputs = []
            for neuron, region in enumerate(lower):
                key = neuron, region, c
                w, memory = self.cells.get(key, np.zeros(len(h))), self.memory.get(key, 0)
                outputs.append(base + w @ h)
                if label is not None:
                    error = (c == label) - sigmoid(outputs[-1])
                    rate = self.lr * weight / (h @ h) / np.sqrt(1 + memory)
                    self.cells[key] = np.clip(w + rate * error * h, -200, 200)
                    self.memory[key] = min(memory + self.decay * error**2, 200)
            inputs = np.append(np.clip(outputs, -L, L), 1)
            w = self.cells.get((upper, c), np.append(np.full(len(lower), 1 / len(lower)), 0))
            logits.append(w @ inputs)
            self.cells[upper, c] = w + self.upper_lr * weight * ((c == label) - sigmoid(logits[-1])) * inputs
        return np.array(logits)

    def logits(self, x):
        return self.network(x)
