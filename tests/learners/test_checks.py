import numpy as np
import pytest

from glnpipe import check_learner
from glnpipe.learners.baselines.simple import NearestMean


class Peeks(NearestMean):
    def learn(self, x, y):
        super().learn(x, y)
        return np.r_[-1, self.predict(x)[1:]]


class Unseeded(NearestMean):
    def learn(self, x, y):
        return super().learn(x + np.random.default_rng().normal(size=x.shape).astype(np.float32), y)


class LearnsFromTests(NearestMean):
    def predict(self, x):
        predicted = super().predict(x)
        self.learn(x, predicted)
        return predicted


class CentresEachBatch(NearestMean):
    def learn(self, x, y):
        super().learn(x - x.mean(0), y)


class ScalesInPlace(NearestMean):
    def learn(self, x, y):
        x /= 2
        return super().learn(x, y)


class PredictsPositions(NearestMean):
    def predict(self, x):
        return np.argsort(self.heads.labels)[np.zeros(len(x), int)]


class LearnsFromNovelty(NearestMean):
    def novelty(self, x):
        self.learn(x, self.predict(x))
        return x[:, 0]


class ScoresAgainstTheBatch(NearestMean):
    def novelty(self, x):
        return x[:, 0] - x.mean()


class ScoresEachFeature(NearestMean):
    def novelty(self, x):
        return x


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (Peeks, "before it sees"),
        (Unseeded, "from a seed"),
        (LearnsFromTests, "change nothing"),
        (CentresEachBatch, "batches"),
        (ScalesInPlace, "its arguments"),
        (PredictsPositions, "learned label"),
        (LearnsFromNovelty, "novelty must change nothing"),
        (ScoresAgainstTheBatch, "on its own"),
        (ScoresEachFeature, "a number a sample"),
    ],
)
def test_each_kind_of_fault_is_named(faulty, message):
    with pytest.raises(AssertionError, match=message):
        check_learner(lambda: faulty(unit_length=False))
