"""The equations of docs/method.md, one sample and one neuron at a time, in float64.

Only random draws come from glnpipe.
"""

from itertools import pairwise

import numpy as np
from scipy.special import softmax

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


def tamed(row, rows, count):
    """The row as it is learned, given all `rows` so far; None if it is wild."""
    low, high = np.sort(rows, axis=0)[[count, -1 - count]]
    width = np.where(high > low, high - low, np.nan)
    row = np.where(high > low, np.clip(row, low - 2 * width, high + 2 * width), row)
    outside = np.abs(row - np.clip(row, low, high)) / width
    return None if np.sqrt(np.nanmean(outside**2)) > 0.5 else row


def lda_covariance(x, y, units):
    """Within classes and in `units`, shrunk; and the dimensions in which noise moves a class's mean."""
    residuals = (x - class_means(x, y)[y]) / units
    within, d, n = residuals.T @ residuals / len(x), np.isfinite(units).sum(), len(x) - len(set(y))
    trace, squares, shrinkage = np.trace(within), np.sum(within**2), 1
    if trace:
        spread_out = d * (1 - np.sqrt(squares) / trace) ** 2
        oracle = (squares + trace**2) / ((n + 1) * (squares - trace**2 / d))
        shrinkage = np.clip(max(oracle, spread_out / (spread_out + n + 1)), 0.03, 1)
    sphere = shrinkage * (within.diagonal().mean() or 1)
    covariance = (1 - shrinkage) * within + sphere * np.eye(len(within))
    conditional = [1 / np.linalg.inv(covariance[: i + 1, : i + 1])[i, i] for i in range(len(within))]
    return covariance, np.sum(1 - sphere / np.array(conditional)) / max(1 - shrinkage, 1e-3)


def class_means(x, y):
    return np.array([x[y == c].mean(0) for c in range(y.max() + 1)])


def judge(logits, change, labels):
    """The trust in a change of the held samples' logits."""
    weights = 1 / np.bincount(labels)[labels] / len(set(labels))

    def losses(logits, sharpness):
        p, label = softmax(sharpness * logits, axis=1), np.eye(logits.shape[1])[labels]
        rival = np.eye(logits.shape[1])[np.where(label, -np.inf, logits).argmax(1)]
        return np.sum((p - label - 0.5 / len(labels) * (rival - label)) ** 2, axis=1)

    def least(trust):
        return min((losses(logits + trust * change, s) for s in 2 ** np.arange(-10, 5.1, 0.125)), key=weights.dot)

    cost = 3 / logits.shape[1] / max(np.bincount(labels, minlength=logits.shape[1]).min(), 0.5)
    plain = least(0)
    for trust, higher in pairwise([0, 0.05, 0.1, 0.15, 0.22, 0.3, 0.4, 0.55, 0.75, 1]):
        gains = plain - least(higher)
        error = np.sqrt(np.sum((weights * (gains - gains @ weights)) ** 2))
        if gains @ weights <= (plain - least(trust)) @ weights or gains @ weights <= error + higher * cost:
            return trust
    return 1


def solved_correction(gates, x, y, tests):
    """From the samples that the solved cells have learned, whose features are few enough to need no projection."""
    opening = x[: max(4 * x.shape[1], 128)]
    spreads = np.sqrt(opening.std(0) * np.ptp(opening, axis=0))

    def scaled(samples):
        return np.clip((samples - opening.mean(0)) / spreads / np.std((opening - opening.mean(0)) / spreads), -5, 5)

    def is_counted(n):
        return n % np.clip(2 ** int(np.log2(n)) // 32, 1, 128) == 0 or is_power_of_two(np.sum(y[:n] == y[n - 1]))

    n = max(filter(is_counted, range(1, len(x) + 1)))
    h, y, tests = scaled(x[:n]) / scaled(opening).std(), y[:n], scaled(tests) / scaled(opening).std()
    usual = class_means(h, y)
    deviations = (h - usual[y]).std(0)
    prior = np.diag(deviations * deviations.mean() + 1e-6 * n * np.mean(deviations**2) / 50 + 1e-4)

    def scores(rows, test):
        expected = usual + np.mean(h[rows] - usual[y[rows]], axis=0)
        means = np.array([np.mean([*h[rows][y[rows] == c], *[mean] * 4], axis=0) for c, mean in enumerate(expected)])
        residuals, moves = h[rows] - means[y[rows]], means - expected
        covariance = (residuals.T @ residuals + 4 * moves.T @ moves + 50 * prior) / (len(residuals) + 50)
        return np.array([np.linalg.solve(covariance, mean) @ (test - mean / 2) for mean in means])

    total, pooled = np.zeros((len(tests), len(usual))), [scores(slice(None), test) for test in tests]
    for prototypes in gates:
        regions = np.linalg.norm(h[:, None] - prototypes, axis=2).argmin(1)
        for t, test in enumerate(tests):
            if (rows := regions == np.linalg.norm(test - prototypes, axis=1).argmin()).any():
                total[t] += (scores(rows, test) - pooled[t]) * np.sqrt((n / len(prototypes) + 50) / (rows.sum() + 50))
    return total / len(gates)


class Default:
    """`learner=gln`, for two layers and an opening with no outlier. Classes are 0, 1, ... in the order of arrival."""

    def __init__(
        self, gates, solved_gates, features, lr, upper_lr, warmup, decay, base, centroids, holdout, outliers, **_
    ):
        self.gates, self.period, self.holdout, self.outliers = gates, max(2 * features, 32), holdout, outliers
        self.lr, self.upper_lr, self.warmup, self.decay, self.base = lr, upper_lr, warmup, decay, base
        self.raw, self.x, self.y, self.held, self.cells, self.memory = [], [], [], [], {}, {}
        self.frequencies, self.centroids, self.clusters, self.made, self.trust = [], centroids, [], [], 0
        self.lda, self.factorised, self.solved_gates = ([], 0, np.ones(features), np.eye(features), 0), 0, solved_gates

    def units(self):
        spans = np.ptp(self.x, axis=0)
        return np.where(spans > 0, spans, np.inf)

    def samples(self, held):
        rows = np.isin(self.held, held)
        return np.array(self.x)[rows], np.array(self.y)[rows]

    def solve(self, lda, x, y, factorise):
        """LDA's means and their counts, units, covariance and dimensions."""
        *_, units, covariance, dimensions = lda
        spreads = np.where(np.ptp(self.x, axis=0) > 0, np.sqrt(np.std(self.x, 0) * np.ptp(self.x, axis=0)), np.inf)
        if factorise:
            units, (covariance, dimensions) = spreads, lda_covariance(x, y, spreads)
        return class_means(x, y), np.bincount(y), np.maximum(units, spreads / 2), covariance, dimensions

    def solve_on_schedule(self):
        x, y = self.samples(held=False)
        n = len(y)
        factorise = n % self.period == 0 or (is_power_of_two(n) and self.period // 64 <= n < self.period)
        if factorise or is_power_of_two(np.sum(y == y[-1])) or n % (self.period // 8) == 0:
            self.lda, self.factorised = self.solve(self.lda, x, y, factorise), n if factorise else self.factorised

    def margins(self, x, lda):
        (means, counts, units, covariance, dimensions), margins = lda, np.zeros(len(self.frequencies))
        if len(means) > 1:
            scores = np.array([-gap @ np.linalg.solve(covariance, gap) / 2 for gap in (x - means) / units])
            scores += dimensions / counts / 4
            margins[: len(scores)] = [score - np.delete(scores, c).max() for c, score in enumerate(scores)]
        return self.base * margins

    def judge(self, lda, solved=0):
        """The trust in the network, once the `solved` correction is added."""
        x, y = self.samples(held=True)
        if not len(x) or len(self.frequencies) == 1:
            return 0
        base = np.array([self.margins(s, lda) for s in x])
        return judge(base + solved, np.array([self.network(s, lda) for s in x]) - base, y)

    def solved(self, x):
        return 16 * self.base * solved_correction(self.solved_gates, *self.samples(held=False), x)

    def mixed(self, x, lda, trust, *learning):
        return (1 - trust) * self.margins(x, lda) + trust * self.network(x, lda, *learning)

    def logits(self, tests):
        lda, factorised = self.lda, self.factorised
        solutions = []
        for x, y in (self.samples(held=False), self.samples(held=[False, True])):
            is_stale = len(x) > 1.1 * factorised
            lda, factorised = self.solve(lda, x, y, is_stale), len(x) if is_stale else factorised
            solutions.append(lda)
        x, y = self.samples(held=True)
        solved = self.solved(x)
        self.solved_trust = judge(np.array([self.margins(s, solutions[0]) for s in x]), solved, y)
        trust = self.judge(solutions[0], self.solved_trust * solved)
        return [self.mixed(x, solutions[1], trust) for x in tests] + self.solved_trust * self.solved(tests)

    def rarity(self, label):
        recent = self.frequencies
        if label == len(recent):
            recent.append((sum(recent) or 1) / (len(recent) + 1))
        step = 1 / (50 * len(recent))
        recent[:] = [(1 - step) * frequency + step * (c == label) for c, frequency in enumerate(recent)]
        return np.mean(recent) / recent[label]

    def learn(self, x, label):
        """The logits of a real sample, from before it was learned; None if it is wild."""
        self.raw.append(x.astype(float))
        x = self.raw[-1] if len(self.raw) <= 32 else tamed(self.raw[-1], self.raw, self.outliers)
        if x is None:
            return None
        if label == len(self.clusters):
            self.clusters.append([[] for _ in range(self.centroids)])
            self.made.append(0)
        nth = self.y.count(label) + 1
        held = nth % 5 == 0 and nth / 5 <= np.ceil(self.holdout / max(len(self.clusters), 2))
        self.x, self.y, self.held = [*self.x, x], [*self.y, label], [*self.held, held]
        logits = self.mixed(x, self.lda, self.trust, label, self.rarity(label), held)
        if not held:
            self.solve_on_schedule()
            self.rehearse(x, label)
        if is_power_of_two(len(self.x)):
            self.trust = self.judge(self.lda)
        return logits

    def rehearse(self, x, label):
        def added_scatter(members):
            return len(members) / (len(members) + 1) * np.sum((x - np.mean(members, 0)) ** 2) if members else 0

        own = min(self.clusters[label], key=added_scatter)
        own.append(x)
        rare = np.argmin(self.frequencies)
        if self.frequencies[rare] < self.frequencies[label] / 2:
            self.made[rare] += 1
            sizes = np.cumsum([len(members) for members in self.clusters[rare]])
            chosen = self.clusters[rare][np.searchsorted(sizes, self.made[rare] * (5**0.5 - 1) / 2 % 1 * sizes[-1])]
            self.network(np.mean(chosen, 0) + x - np.mean(own, 0), self.lda, rare, self.rarity(rare))

    def network(self, x, lda, label=None, rarity=None, held=False):
        z = (x - np.mean(self.x, 0)) / self.units()
        lower, (upper,) = [[g.region(z) if label is None else g.learn(z, label) for g in gates] for gates in self.gates]
        h, logits = np.append(np.clip(z, -L, L), 1), []
        weight = 0 if label is None or held else rarity * len(self.x) / (len(self.x) + self.warmup)
        for c, base in enumerate(self.margins(x, lda)):
            outputs = []
            for neuron, region in enumerate(lower):
                key = neuron, region, c
                w, memory = self.cells.get(key, np.zeros(len(h))), self.memory.get(key, 0)
                outputs.append(base + w @ h)
                if weight:
                    error = (c == label) - sigmoid(outputs[-1])
                    rate = self.lr * weight / (h @ h) / np.sqrt(1 + memory)
                    self.cells[key] = np.clip(w + rate * error * h, -200, 200)
                    self.memory[key] = min(memory + self.decay * error**2, 200)
            inputs = np.append(np.clip(outputs, -L, L), 1)
            w = self.cells.get((upper, c), np.append(np.full(len(lower), 1 / len(lower)), 0))
            logits.append(w @ inputs)
            self.cells[upper, c] = w + self.upper_lr * weight * ((c == label) - sigmoid(logits[-1])) * inputs
        return np.array(logits)
