"""What `novelty=true` measures: how well a learner notices new classes without their labels."""

from collections.abc import Collection, Iterable

import numpy as np

from glnpipe.config.schema import MIN_LABEL_LAG, Config
from glnpipe.data.features import Features
from glnpipe.data.scenarios import Selection, Stream
from glnpipe.learners.alarm import Alarm, are_scores
from glnpipe.learners.base import Learner, scores_novelty
from glnpipe.learners.saving import make_learner
from glnpipe.results import metrics
from glnpipe.support.errors import UserError


class NoveltyTest:
    """Labels trail the alarm by `lag` samples. That is 0 if the stream is too short to be watched."""

    def __init__(self, config: Config, features: Features, stream: Stream, learner: Learner) -> None:
        if not scores_novelty(learner):
            raise UserError(
                f"learner={config.learner.name} does not score novelty. "
                "Use gln, gln_thesis or slda, give your learner a method `novelty`, or remove novelty=true."
            )
        self._config, self._features, self._stream, self._learner = config, features, stream, learner
        self.lag = config.label_lag or max(stream.samples // 100, MIN_LABEL_LAG)
        if stream.samples <= 2 * self.lag:
            stream.notes.append(f"There is no alarm: with label_lag={self.lag} it needs over {2 * self.lag:,} samples.")
            self.lag = 0

    def auroc(self, seen_groups: Collection[int]) -> float | None:
        """How well novelty tells the test samples of classes yet to come from the others, if there are both."""
        tests = self._stream.tests[-1]
        is_new = ~np.isin(np.concatenate([test.groups for test in tests]), list(seen_groups))
        if is_new.all() or not is_new.any():
            return None
        return metrics.auroc(self._scores(self._learner, tests), is_new)

    def alarms(self) -> list[int]:
        """Where a learner raises the alarm, if its labels come late and it is told of no phase.

        It is a second learner, since cutting the first one's batches differently could change how that rounds.
        """
        learner, alarm, lag, alarms = make_learner(self._config), Alarm(rest=self.lag), self.lag, []
        for learned in range(lag, self._stream.samples - lag, lag):
            for part in self._stream.between(learned - lag, learned):
                for batch in part.batches(learner.samples_at_once(self._features.width)):
                    learner.learn(batch.inputs(self._features.x), batch.targets.copy())
            scores = self._scores(learner, self._stream.between(learned, learned + 2 * lag))
            alarms += [learned + lag + position for position in alarm.watch(scores[lag:], usual=scores[:lag])]
        return alarms

    def _scores(self, learner: Learner, selections: Iterable[Selection]) -> np.ndarray:
        parts = []
        for samples in selections:
            for batch in samples.batches(learner.samples_at_once(self._features.width)):
                scores = np.asarray(learner.novelty(batch.inputs(self._features.x)))
                if scores.shape != batch.rows.shape or not are_scores(scores):
                    raise UserError(f"learner={self._config.learner.name}: `novelty` must return a number a sample.")
                parts.append(scores)
        return np.concatenate(parts)
