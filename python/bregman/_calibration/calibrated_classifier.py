"""Calibration of any scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._data.frames import count_rows
from .._data.labels import class_position, encode_labels, refuse_missing_labels
from .._data.matching import LevelIndex
from .._data.sql.query import LARGEST_EXPONENT, Query
from .._data.sql.text import clamp
from .._engine.checks import Array, as_weights, check_jobs, is_auto
from .._engine.model import Model
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.rows import check_same_order
from .._engine.summary import Summary
from .._engine.task import Context
from .._family.classifier import Classifier
from .._family.score_model import ScoreModel
from .._family.sql import log_weights_sql
from .._linear.estimators import LinearClassifier
from . import held_out
from .calibrator import Calibrator


class CalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, Model):
    """A classifier whose scores are turned into probabilities by `Calibrator`.

    The calibrator is fitted to out-of-fold scores, and the classifier on all rows. A
    `FrozenEstimator` is not refitted: all the rows calibrate it. With two classes the ranking is
    kept. With more, the scores of all classes are calibrated together.

    Parameters
    ----------
    estimator : classifier, optional
        It needs `predict_proba` or `decision_function`. The default is `LinearClassifier`.
    cv : int, splitter or iterable of splits
        A number of folds is stratified, and keeps `groups` together. Every training fold needs
        every class.
    band : "auto" or float
        As in `Calibrator`. With more than two classes, a number asks for a curve for each class
        against the rest, and their values are normalised.
    n_jobs : int, optional
        For the folds.

    Attributes
    ----------
    estimator_ : classifier
    calibrators_ : list of Calibrator
        One for all classes, or a curve for each.
    classes_ : array

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from bregman import CalibratedClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> CalibratedClassifier(GaussianNB()).fit(X, y).predict_proba(X[:2]).shape
    (2, 3)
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
        """Fits and calibrates. Rows with the same key in `groups` stay in one fold."""
        base = self._base()
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        (X,) = indexable(X)
        codes, found = encode_labels(y, count_rows(X))
        refuse_missing_labels(codes)
        labels, weights = found[codes], as_weights(sample_weight, len(codes))

        frozen = isinstance(base, FrozenEstimator)
        keywords = {} if frozen or weights is None else self._weight_keywords(base, weights)
        fitted = base.estimator if frozen else clone(base).fit(X, labels, **keywords)
        columns = _columns_of(fitted, found, codes, weights)
        chances = held_out.gives_probabilities(fitted)
        if not chances and len(fitted.classes_) > 2:
            held_out.refuse_pairwise_scores(fitted)

        if frozen:
            scores, rows = held_out.class_scores(fitted, X, chances), np.arange(len(codes))
        else:
            splits = held_out.folds(self.cv, X, codes, groups)
            held_out.require_every_class(splits, labels, weights)
            score = delayed(held_out.held_out_scores)
            parts = Parallel(check_jobs(self.n_jobs))(
                score(base, X, labels, keywords, split, chances) for split in splits
            )
            scores, rows = np.concatenate(parts), np.concatenate([test for _, test in splits])
        kind = "probability" if chances else "margin"
        weights = None if weights is None else weights[rows]
        calibrators = self._calibrate(kind, scores, columns[rows], weights)
        return self._adopt({"estimator": fitted, "calibrators": calibrators}, {})

    def predict_proba(self, X: Any) -> Array:
        """A probability for each of `classes_`, never exactly 0 or 1."""
        self._require_fitted()
        model, calibrators = self.estimator_, self.calibrators_
        scores = held_out.class_scores(model, X, held_out.gives_probabilities(model))
        if len(calibrators) == 1:
            log_weights = calibrators[0].decision_function(scores).reshape(len(scores), -1)
        else:
            log_weights = np.log(
                np.column_stack(list(map(Calibrator.predict, calibrators, scores.T, strict=True)))
            )
        chances: Array = core.probabilities(log_weights)
        return chances

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        winners = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[winners]
        return labels

    score = Classifier.score

    def get_metadata_routing(self) -> MetadataRouter:
        """Under scikit-learn's routing, the estimator gets weights if it requests them."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        fit = MethodMapping().add(caller="fit", callee="fit")
        return (
            router
            if self.estimator is None
            else router.add(estimator=self.estimator, method_mapping=fit)
        )

    def _base(self) -> Any:
        base = LinearClassifier() if self.estimator is None else self.estimator
        if not hasattr(base, "predict_proba") and not hasattr(base, "decision_function"):
            raise ValueError(f"estimator needs predict_proba or decision_function: {base!r}.")
        return base

    def _weight_keywords(self, base: Any, weights: Array) -> dict[str, Array]:
        if get_config()["enable_metadata_routing"] and self.estimator is not None:
            return dict(process_routing(self, "fit", sample_weight=weights).estimator.fit)
        return held_out.weight_keywords(base, weights)

    def _calibrate(
        self, kind: str, scores: Array, columns: Array, weights: Array | None
    ) -> list[Calibrator]:
        blank = Calibrator(kind, band=self.band, increasing=True)
        if scores.ndim == 1:
            return [blank.fit(scores, columns == 1, weights)]
        if is_auto("band", self.band):
            return [blank._fit_columns(scores, columns, weights)]
        return [clone(blank).fit(own, columns == c, weights) for c, own in enumerate(scores.T)]

    def _unpack(self, context: Context, record: Record) -> None:
        self.estimator_, self.calibrators_ = context["estimator"], context["calibrators"]
        self.classes_ = np.asarray(self.estimator_.classes_)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))

    def _check_records(self, context: Context, records: Records) -> None:
        classes, calibrators = len(context["estimator"].classes_), context["calibrators"]
        fitted = [isinstance(c, Calibrator) and c.__sklearn_is_fitted__() for c in calibrators]
        expect(fitted, "the calibrators are not fitted")
        widths = [len(getattr(calibrator, "classes_", [None])) for calibrator in calibrators]
        allowed = [[1]] if classes == 2 else [[classes], [1] * classes]
        expect(widths in allowed, "the calibrators do not match the classes")

    def _sql_inputs(self) -> list[str]:
        if not isinstance(self.estimator_, ScoreModel):
            raise ValueError(f"{type(self.estimator_).__name__} cannot be written in SQL.")
        return self.estimator_._sql_inputs()

    def _sql(self, query: Query, label: Any) -> str:
        model, calibrators = self.estimator_, self.calibrators_
        scores = log_weights_sql(model._fitted_family(), query, model._sql_scores(query))
        if len(scores) > 1:
            # A calibrator magnifies differences near 0 and 1, so these keep the core's limits.
            limits = np.exp(-LARGEST_EXPONENT), np.nextafter(1, 0)
            scores = [
                clamp(query.let(query.softmax(scores, c)), *limits) for c in range(len(scores))
            ]
        if len(calibrators) == 1:
            log_weights = calibrators[0]._sql_log_weights(query, scores)
        else:
            pairs = zip(calibrators, scores, strict=True)
            log_weights = [query.log_sigmoid(c._sql_log_weights(query, [p])[0]) for c, p in pairs]
        return query.softmax(log_weights, class_position(self.classes_, label))

    def _summary(self) -> Summary:
        title = f"{type(self).__name__} of {type(self.estimator_).__name__}"
        labels = self.classes_.tolist()
        if len(self.calibrators_) == 1:
            return Summary.of(title, *self.calibrators_[0]._describe(labels[1]))
        pairs = zip(self.calibrators_, labels, strict=True)
        return Summary.of(title, *(calibrator._describe(label)[0] for calibrator, label in pairs))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self._base()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        tags.input_tags.pairwise = inner.pairwise
        return tags


def _columns_of(model: Any, labels: Array, codes: Array, weights: Array | None) -> Array:
    """Each row's position among a fitted model's classes. A row of no weight may have any."""
    check_is_fitted(model)
    classes = np.asarray(model.classes_).tolist()
    if len(classes) < 2:
        raise ValueError("y holds only one class; at least 2 classes are needed.")
    columns: Array = LevelIndex(classes).positions(labels.tolist())[codes]
    unknown = (columns < 0) if weights is None else (columns < 0) & (weights > 0)
    if unknown.any():
        listed = labels[np.unique(codes[unknown])].tolist()
        raise ValueError(f"y holds {listed}, which the estimator was not fitted on.")
    return columns.clip(0)
