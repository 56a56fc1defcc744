"""The GLN as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from glnpipe.config.component import Component
from glnpipe.config.compose import Composer
from glnpipe.config.overrides import as_overrides, from_mapping
from glnpipe.config.schema import Config, flatten
from glnpipe.learners import saving
from glnpipe.learners.gln import GLN

_compose = Composer(own_configs=False)


def _parameters(config: Config) -> dict[str, Any]:
    """The parameters with which a classifier equals a run's learner."""
    learner = flatten({"learner": {"_target_": config.learner.target, **config.learner.options}})
    return {
        "learner": "gln_thesis" if config.learner.name == "gln_thesis" else "gln",
        "gating": config.gating and config.gating.model_dump(by_alias=True),
        "layers": config.model and config.model.layers,
        "overrides": from_mapping(learner if config.gating else learner | {"model": "linear"}),
        "random_state": config.seed,
    }


class GLNClassifier(ClassifierMixin, BaseEstimator):
    """A Gated Linear Network that learns one pass over its samples, in order, and takes new classes at any time.

    Args:
        learner: "gln" or "gln_thesis". It also sets the default of each argument that is left at None.
        gating: The name of one of ours, or the settings of your own, as in `{"_target_": "mine.Signs", "bits": 3}`.
        layers: The neurons in each layer; the last has one.
        prototypes: For each neuron.
        lr: The learning rate.
        overrides: Any other settings, as on the command line: `["learner.centroids=0"]`.
        random_state: The seed of the gatings.

    >>> model = GLNClassifier().fit([[0.0], [0.1], [1.0], [1.1]], ["low", "low", "middle", "middle"])
    >>> model.partial_fit([[2.0], [2.1]], ["high", "high"]).predict([[0.2], [1.9]]).tolist()
    ['low', 'high']
    """

    classes_: np.ndarray

    def __init__(
        self,
        learner: str = "gln",
        gating: str | Mapping[str, Any] | None = None,
        layers: Sequence[int] | None = None,
        prototypes: int | None = None,
        lr: float | None = None,
        overrides: Sequence[str] = (),
        random_state: Any = 0,
    ) -> None:
        self.learner, self.gating, self.layers, self.prototypes, self.lr = learner, gating, layers, prototypes, lr
        self.overrides, self.random_state = overrides, random_state

    def _start(self) -> None:
        seed = (
            self.random_state
            if isinstance(self.random_state, int)
            else check_random_state(self.random_state).randint(2**31)
        )
        if not isinstance(self.gating, str | Mapping | None):
            raise ValueError('Give gating as a name, or as settings such as {"_target_": "mine.Signs", "bits": 3}.')
        own_gating = self.gating if isinstance(self.gating, Mapping) else None
        keys = {"learner": self.learner, "gating": None if own_gating else self.gating, "model.layers": self.layers}
        keys |= {"gating.prototypes": self.prototypes, "learner.lr": self.lr, "seed": seed}  # type: ignore[dict-item]
        given = {key: np.asarray(value).tolist() for key, value in keys.items() if value is not None}
        self._config = _compose([*from_mapping(given), *as_overrides(self.overrides)])
        if own_gating:
            size = {"prototypes": self.prototypes} if self.prototypes else {}
            self._config.gating = Component.model_validate({"name": "own", **own_gating, **size})
        network = saving.make_learner(self._config)
        if not isinstance(network, GLN):
            raise ValueError(f"learner={self.learner!r} is no GLN. Use 'gln' or 'gln_thesis'.")
        self.network_ = network
        self._numbers: dict[Any, int] = {}  # the network's label for each class

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and learn the samples in order."""
        return self._learn(X, y, None, first=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Carry on learning. `classes` is never needed; if given, they get columns in `predict_proba` at once."""
        return self._learn(X, y, classes, first=not hasattr(self, "network_"))

    def _learn(self, X: Any, y: Any, classes: Any, first: bool) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32, order="C", force_writeable=True, reset=first)
        if first or classes is not None or not all(label in self._numbers for label in y.tolist()):
            check_classification_targets(y)
            known = unique_labels(y, *([] if first else [self.classes_]), *([] if classes is None else [classes]))
            if first:
                self._start()
            self.classes_ = known
        self.network_.learn(X, np.array([self._numbers.setdefault(label, len(self._numbers)) for label in y.tolist()]))
        return self

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "network_")
        return validate_data(self, X, dtype=np.float32, order="C", force_writeable=True, reset=False)

    def _by_class(self, values: np.ndarray, absent: float) -> np.ndarray:
        """Reorder axis 1 from the network's heads to `classes_`."""
        out = np.full((len(values), len(self.classes_), *values.shape[2:]), absent)
        out[:, np.searchsorted(self.classes_, np.array(list(self._numbers))[self.network_.heads.labels])] = values
        return out

    def predict(self, X: Any) -> np.ndarray:
        """The class of each sample."""
        X = self._checked(X)
        return np.array(list(self._numbers), self.classes_.dtype)[self.network_.predict(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class in `classes_`, calibrated on samples that the cells had not learned."""
        X = self._checked(X)
        logits = self._by_class(self.network_.logits(X), -np.inf)
        return softmax(self.network_.settled().verdict.sharpness * logits, axis=1)

    def novelty(self, X: Any) -> np.ndarray:
        """A number for each sample, higher if its class seems unknown. Only one model's numbers compare."""
        X = self._checked(X)
        return self.network_.novelty(X)

    def saliency(self, X: Any) -> np.ndarray:
        """The linear weights into which the network collapses at each sample: [samples, classes, features]."""
        X = self._checked(X)
        return self._by_class(self.network_.saliency(X)[0], 0)

    def save(self, path: str | Path) -> None:
        """Write an .npz of plain arrays."""
        check_is_fitted(self, "network_")
        parameters = self.get_params() | {"random_state": self._config.seed}
        extra = {
            "parameters": parameters,
            "classes": self.classes_,
            "features": getattr(self, "feature_names_in_", None),
        }
        saving.save(Path(path), self.network_, self._config, list(self._numbers), **extra)

    @classmethod
    def load(cls, path: str | Path, own_code: bool = False) -> Self:
        """Read what `save`, or a run with `keep_model=true`, wrote. It carries on as if never saved.

        Args:
            path: The .npz file.
            own_code: Allow importing, and so running, the gating or rule of your own that the file names.
        """
        network, config, labels, about = saving.load(Path(path), own_code)
        self = cls(**about.get("parameters") or _parameters(config))
        self._config = config
        self.network_, self._numbers = network, {label: number for number, label in enumerate(labels)}
        self.classes_, self.n_features_in_ = np.unique(about.get("classes", labels)), network.features
        if about.get("features"):
            self.feature_names_in_ = np.array(about["features"], object)
        return self
