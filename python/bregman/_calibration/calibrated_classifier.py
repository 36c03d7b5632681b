"""Calibration of any scikit-learn classifier."""

import warnings
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._data.labels import encode_labels
from .._engine.checks import Array, as_weights, check_finite, check_jobs
from .._engine.model import Model
from .._engine.records import Record, Records, expect
from .._engine.summary import Summary
from .._engine.task import Context
from .._linear.estimators import LinearClassifier
from .calibrator import Calibrator


class CalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, Model):
    """A classifier whose scores are turned into probabilities by `Calibrator`.

    Calibrators are fitted to out-of-fold scores, and the classifier is then fitted on all rows.
    A `FrozenEstimator` is not refitted: all the rows calibrate it. With two classes the ranking
    is kept. With more, each class is calibrated against the rest, and the results are normalised.

    Parameters
    ----------
    estimator : classifier, optional
        It needs `predict_proba` or `decision_function`. The default is `LinearClassifier`.
    cv : int, splitter or iterable of splits
    band : "auto" or float
        As in `Calibrator`.
    n_jobs : int, optional
        For the folds.

    Attributes
    ----------
    estimator_ : classifier
    calibrators_ : list of Calibrator
        One for ``classes_[1]``, or one for each of more than two classes.
    classes_ : array
    """

    _fits_in_batches = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        cv: Any = 5,
        band: str | float = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fits and calibrates. `groups` labels the rows, for a grouped splitter."""
        base = self._base()
        (X,) = indexable(X)
        codes, found = encode_labels(y, X.shape[0] if hasattr(X, "shape") else len(X))
        if (codes < 0).any():
            raise ValueError("Input y contains NaN or a missing label.")
        labels, weights = found[codes], as_weights(sample_weight, len(codes))
        frozen = isinstance(base, FrozenEstimator)
        fitted = base.estimator if frozen else _fit_clone(base, X, labels, weights)
        check_is_fitted(fitted)
        classes = np.asarray(fitted.classes_)
        counted = labels if weights is None else labels[weights > 0]
        if unknown := set(np.unique(counted).tolist()) - set(classes.tolist()):
            raise ValueError(f"y holds {sorted(unknown)}, which the estimator was not fitted on.")
        if len(classes) < 2:
            raise ValueError("y holds only one class; at least 2 classes are needed.")

        chances = _gives_probabilities(fitted)
        if frozen:
            scored = [(_class_scores(fitted, X, chances), np.arange(len(codes)))]
        else:
            scored = Parallel(check_jobs(self.n_jobs))(
                delayed(_held_out_scores)(base, X, labels, weights, split, chances)
                for split in check_cv(self.cv, codes, classifier=True).split(X, codes, groups)
                if len(np.unique(codes[split[0]])) > 1
            )
        kind = "probability" if chances else "margin"
        calibrators = []
        for label in _calibrated_classes(classes):
            # A fold that never saw a class has no score for it, and adds nothing to its curve.
            seen = [(scores[label], rows) for scores, rows in scored if label in scores]
            if not seen:
                raise ValueError(f"No training fold holds the class {label!r} and another.")
            scores, rows = map(np.concatenate, zip(*seen, strict=True))
            calibrator = Calibrator(kind, band=self.band, increasing=True)
            calibrators.append(
                calibrator.fit(
                    scores, labels[rows] == label, None if weights is None else weights[rows]
                )
            )
        return self._adopt({"estimator": fitted, "calibrators": calibrators}, {})

    def predict_proba(self, X: Any) -> Array:
        """A probability for each of `classes_`."""
        self._require_fitted()
        scores = _class_scores(self.estimator_, X, _gives_probabilities(self.estimator_))
        pairs = zip(self.calibrators_, _calibrated_classes(self.classes_), strict=True)
        chances = np.column_stack(
            [calibrator.predict(scores[label]) for calibrator, label in pairs]
        )
        if len(self.classes_) == 2:
            chances = np.column_stack([1 - chances, chances])
        else:
            chances /= chances.sum(axis=1, keepdims=True)
        below_one: Array = np.minimum(chances, np.nextafter(1, 0))
        return below_one

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        winners = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[winners]
        return labels

    def _base(self) -> Any:
        base = LinearClassifier() if self.estimator is None else self.estimator
        if not hasattr(base, "predict_proba") and not hasattr(base, "decision_function"):
            raise ValueError(f"estimator needs predict_proba or decision_function: {base!r}.")
        return base

    def _unpack(self, context: Context, record: Record) -> None:
        self.estimator_, self.calibrators_ = context["estimator"], context["calibrators"]
        self.classes_ = np.asarray(self.estimator_.classes_)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))

    def _check_records(self, context: Context, records: Records) -> None:
        wanted = len(_calibrated_classes(context["estimator"].classes_))
        fitted = [
            isinstance(c, Calibrator) and c.__sklearn_is_fitted__() for c in context["calibrators"]
        ]
        expect(fitted == [True] * wanted, "the calibrators do not match the classes")

    def _summary(self) -> Summary:
        lines = [
            f"The curve for {label!r} has slopes within a factor of about {calibrator.band_:.2g} "
            "of a straight line's."
            for calibrator, label in zip(
                self.calibrators_, _calibrated_classes(self.classes_), strict=True
            )
        ]
        return Summary.of(f"{type(self).__name__} of {type(self.estimator_).__name__}", *lines)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self._base()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        tags.input_tags.pairwise = inner.pairwise
        return tags


def _calibrated_classes(classes: Array) -> list[Any]:
    return list(classes.tolist()[1:] if len(classes) == 2 else classes.tolist())


def _gives_probabilities(model: Any) -> bool:
    """Two classes prefer margins, which never round to a tie at 0 or 1."""
    prefers_margin = len(model.classes_) == 2 and hasattr(model, "decision_function")
    return hasattr(model, "predict_proba") and not prefers_margin


def _class_scores(model: Any, X: Any, probabilities: bool) -> dict[Any, Array]:
    scores = np.asarray(model.predict_proba(X) if probabilities else model.decision_function(X))
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    check_finite("scores from the estimator", scores)
    labels = np.asarray(model.classes_).tolist()
    if scores.shape[1] != len(labels):
        raise ValueError("The estimator must give one score for each class, not for each pair.")
    return dict(zip(labels, scores.T.clip(0, 1) if probabilities else scores.T, strict=True))


def _held_out_scores(
    base: Any, X: Any, labels: Array, weights: Array | None, split: Any, probabilities: bool
) -> tuple[dict[Any, Array], Array]:
    train, test = split
    X_train, X_test = _safe_indexing(X, train), _safe_indexing(X, test)
    if get_tags(base).input_tags.pairwise:  # a kernel's columns are training rows too
        X_train, X_test = (_safe_indexing(part, train, axis=1) for part in (X_train, X_test))
    model = _fit_clone(base, X_train, labels[train], None if weights is None else weights[train])
    with warnings.catch_warnings():
        # A rare category may be new to one fold, but it is not new to the final model.
        warnings.filterwarnings("ignore", "Values not seen in fitting")
        return _class_scores(model, X_test, probabilities), np.arange(len(labels))[test]


def _fit_clone(base: Any, X: Any, labels: Array, weights: Array | None) -> Any:
    if weights is None:
        return clone(base).fit(X, labels)
    prefix, final = "", base
    while isinstance(final, Pipeline):
        prefix, final = f"{prefix}{final.steps[-1][0]}__", final[-1]
    accepted = signature(final.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in accepted):
        raise ValueError(f"{type(final).__name__} takes no sample_weight. Fit and freeze it first.")
    if get_config()["enable_metadata_routing"]:
        prefix = ""
    return clone(base).fit(X, labels, **{f"{prefix}sample_weight": weights})
