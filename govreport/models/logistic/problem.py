"""The training data of a logistic regression, prepared for fitting any subset of its terms."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from govreport.array_types import FloatArray, IntArray, NumericArray
from govreport.config.model_spec import Spec
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.errors import InputError
from govreport.models.linear import DesignColumn, build_term_columns
from govreport.models.logistic.design_builder import (
    ColumnStorage,
    DesignMatrixBuilder,
    choose_column_storage,
    encode_complete_rows,
)
from govreport.models.logistic.design_matrix import DesignMatrix
from govreport.models.logistic.sparse_levels import LevelCounts, SparseLevel, find_sparse_levels
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.stats.clustered_variance import MIN_LARGE_SAMPLE_CLUSTER_COUNT, Clusters
from govreport.stats.collinearity import find_redundant_columns
from govreport.stats.frequency_table import (
    EVENT,
    NON_EVENT,
    UNKNOWN,
    ClassCounts,
    Weights,
    compute_totals,
    count_outcomes,
)
from govreport.stats.optimization import LikelihoodEvaluation, compute_logistic_terms

MAX_COLUMNS = 2_000
_MIN_CLUSTERS_PER_COLUMN = 3  # the clustered score statistic cannot exceed the number of clusters
_ALWAYS_ALLOWED_LEVEL_COUNT = 50  # above it, a predictor requires two effective rows for each level

type Term = tuple[str, ...]  # one predictor, or the two of an interaction


def format_term(term: Term) -> str:
    return "*".join(term)


@dataclass(frozen=True)
class TrainingData:
    spec: Spec
    batches: BatchCollection[Observations]
    clusters: Clusters | None
    source_name: str


@dataclass(frozen=True)
class _CompleteRowCounts:
    row_count: int
    outcome_sums: NumericArray  # the result of `count_outcomes` for a single cell
    level_sums: dict[str, NumericArray]  # by predictor, with one column for each level
    level_row_counts: dict[str, NumericArray]  # as `level_sums`, but without sampling weights


def _count_complete_rows(encoders: Mapping[str, PredictorEncoder], observations: Observations) -> _CompleteRowCounts:
    observations, encoded = encode_complete_rows(encoders, observations)
    outcome, weights = observations.outcome, observations.weights
    row_count = observations.batch.row_count

    def sum_by_level(row_weights: Weights) -> dict[str, NumericArray]:
        return {
            name: count_outcomes(level_indices, len(encoder.levels), outcome, row_weights)
            for name, encoder in encoders.items()
            if (level_indices := encoded[name].level_indices) is not None
        }

    level_sums = sum_by_level(weights)
    level_row_counts = dict(level_sums) if weights.squared is None else sum_by_level(Weights())
    outcome_sums = count_outcomes(np.zeros(row_count, int), 1, outcome, weights)
    return _CompleteRowCounts(row_count, outcome_sums, level_sums, level_row_counts)


class _ColumnSelection:
    """Some columns of a problem, with the permutation between spec order and `DesignMatrix` storage order."""

    def __init__(self, storage_indices: IntArray) -> None:
        self._permutation = storage_indices.argsort()
        self._inverse_permutation = self._permutation.argsort()
        self.sorted_indices = storage_indices[self._permutation]

    def to_storage_order(self, values: FloatArray) -> FloatArray:
        return _permute_axes(values, self._permutation)

    def to_spec_order(self, values: FloatArray) -> FloatArray:
        return _permute_axes(values, self._inverse_permutation)


def _permute_axes(values: FloatArray, permutation: IntArray) -> FloatArray:
    """Apply `permutation` to every axis of a vector or a square matrix."""
    return np.asarray(values[np.ix_(*(permutation for _ in values.shape))])


def _apply_to_columns[Result](
    column_indices: IntArray, function: Callable[[DesignMatrix], Result], matrix: DesignMatrix
) -> Result:
    return function(matrix.select_columns(column_indices))


class LogisticProblem:
    """The rows that are complete for `terms`, as persisted design matrices.

    Column 0 is the constant, and `columns` follow from index 1 in spec order. Numeric columns are standardised. The
    `active` parameter of a method is a sorted array of column indices that starts with 0, and `params` has one element
    for each of them. With `omit_sparse_levels`, the rows of sparse levels count as incomplete.
    """

    def __init__(
        self,
        training_data: TrainingData,
        encoders: Mapping[str, PredictorEncoder],
        terms: Sequence[Term],
        *,
        omit_sparse_levels: bool,
    ) -> None:
        spec = training_data.spec
        self.terms = list(terms)
        self.clusters = training_data.clusters
        self.encoders = {name: encoders[name] for term in terms for name in term}

        counts = self._count_rows(training_data)
        self.sparse_levels: list[SparseLevel] = []
        sparse_bins: dict[str, list[int]] = {}
        # Omitting the rows of one level can leave another level with a single outcome.
        while omit_sparse_levels and (new_levels := find_sparse_levels(self.level_counts, self.sparse_levels)):
            self.sparse_levels += new_levels
            for name, level, _ in new_levels:
                sparse_bins.setdefault(name, []).extend(self.encoders[name].find_bins(level))
                self.encoders[name] = self.encoders[name].reassign_bins(sparse_bins[name], None)
            counts = self._count_rows(training_data)

        # These differ from `encoders` in scoring a sparse level as the `unseen` level, or else as the reference.
        self.scoring_encoders = dict(self.encoders)
        for name, sums in counts.level_sums.items():
            level_weights, _ = compute_totals(sums)
            unseen = spec.predictors[name].unseen if name in spec.predictors else None
            encoder = self.encoders[name] = self.encoders[name].drop_empty_levels(level_weights, unseen)
            fallback_level = unseen if unseen in encoder.levels else encoder.reference
            self.scoring_encoders[name] = encoder.reassign_bins(sparse_bins.get(name, ()), fallback_level)

        self._validate_size(training_data.source_name)
        self.columns = [column for term in self.terms for column in build_term_columns(term, self.encoders)]
        self.term_columns: dict[Term, list[int]] = {term: [] for term in terms}
        for index, column in enumerate(self.columns, 1):
            self.term_columns[column.predictors].append(index)

        # `count_outcomes` adds a second set of sums, of squared weights, only for sampling weights.
        self.has_sampling_weights = len(counts.outcome_sums) > len((NON_EVENT, EVENT, UNKNOWN))
        weights, _ = compute_totals(counts.outcome_sums)
        weight_scale = self.row_count / weights.sum() if self.has_sampling_weights else 1.0
        id_column = spec.id if self.clusters else None
        builder = DesignMatrixBuilder.from_columns(self.columns, self.encoders, id_column, weight_scale)
        self._build_matrices(training_data.batches, builder)
        self.few_cluster_count = self._count_few_clusters()

    def _count_rows(self, training_data: TrainingData) -> _CompleteRowCounts:
        """Count the rows that are complete for `encoders`, and set the attributes that hold counts."""
        counts = training_data.batches.map_reduce(partial(_count_complete_rows, dict(self.encoders)))
        self.row_count = counts.row_count
        self.effective_counts = ClassCounts.from_sums(counts.outcome_sums).compute_effective_counts()
        if not all(self.effective_counts):
            raise InputError(
                training_data.source_name,
                f"the {self.row_count:,} rows that have a value for every predictor do not contain both outcomes",
                "Specify how to impute missing values, as in `missing: median`, or remove the predictors with the most "
                "missing values.",
                code="single_class",
            )
        self.level_counts: LevelCounts = {
            name: dict(zip(self.encoders[name].levels, row_counts.T, strict=True))
            for name, row_counts in counts.level_row_counts.items()
            if self.encoders[name].coding != "woe"
        }
        return counts

    def _count_few_clusters(self) -> int | None:
        """Return the effective number of clusters if large-sample tests need more, and otherwise None."""
        if self.clusters is None:
            return None
        sums = self._matrices.map_reduce(partial(DesignMatrix.sum_cluster_sizes, clusters=self.clusters))
        cluster_count = sums.count_effective_clusters()
        required_count = max(MIN_LARGE_SAMPLE_CLUSTER_COUNT, _MIN_CLUSTERS_PER_COLUMN * len(self.columns))
        return cluster_count if cluster_count < required_count else None

    @property
    def has_robust_covariance(self) -> bool:
        return self.has_sampling_weights or self.clusters is not None

    @property
    def total_weight(self) -> float:
        return float(self._gram[0, 0])

    def get_columns(self, column_indices: Iterable[int | np.integer]) -> list[DesignColumn]:
        """`column_indices` must not include 0, the constant."""
        return [self.columns[index - 1] for index in column_indices]

    def get_gram(self, active: IntArray) -> FloatArray:
        """Return the weighted X'X."""
        return self._gram[np.ix_(active, active)]

    def find_independent_columns(self, terms: Collection[Term]) -> tuple[IntArray, list[int]]:
        """Split the constant and the columns of `terms` into the active ones and those that depend on earlier ones."""
        term_indices = [index for term in self.terms if term in terms for index in self.term_columns[term]]
        column_indices = np.array([0, *term_indices])
        redundant_positions = find_redundant_columns(self.get_gram(column_indices))
        return np.delete(column_indices, redundant_positions), column_indices[redundant_positions].tolist()

    def compute_null_params(self, param_count: int) -> FloatArray:
        """Return the intercept of the intercept-only model, padded with zeros to `param_count` elements."""
        event_weight = self._event_sums[0]
        return np.append(np.log(event_weight / (self.total_weight - event_weight)), np.zeros(param_count - 1))

    def evaluate_likelihood(self, active: IntArray, params: FloatArray) -> LikelihoodEvaluation:
        intercept, slopes = params[0], params[1:]
        if not slopes.any():  # every row has the same probability, so no pass is needed
            probability, variance, softplus = compute_logistic_terms(intercept)
            return LikelihoodEvaluation(
                intercept * self._event_sums[0] - softplus * self.total_weight,
                (self._event_sums - probability * self._gram[0])[active],
                variance * self.get_gram(active),
            )
        selection = self._select_columns(active)
        log_likelihood, gradient, information = self._map_reduce(
            selection, partial(DesignMatrix.compute_likelihood, params=selection.to_storage_order(params))
        )
        return LikelihoodEvaluation(
            log_likelihood, selection.to_spec_order(gradient), selection.to_spec_order(information)
        )

    def compute_firth_adjustment(
        self, active: IntArray, params: FloatArray, covariance: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the terms that Firth's penalty adds to the gradient and to the information matrix."""
        selection = self._select_columns(active)
        compute_adjustment = partial(
            DesignMatrix.compute_firth_adjustment,
            params=selection.to_storage_order(params),
            covariance=selection.to_storage_order(covariance),
        )
        gradient, information = self._map_reduce(selection, compute_adjustment)
        return selection.to_spec_order(gradient), selection.to_spec_order(information)

    def compute_score_variance(
        self, active: IntArray, params: FloatArray, information: FloatArray, *, ignore_clusters: bool = False
    ) -> FloatArray:
        """Return the variance of the score vector, which is `information` without sampling weights or clusters."""
        clusters = None if ignore_clusters else self.clusters
        if not (self.has_sampling_weights or clusters):
            return information
        selection = self._select_columns(active)
        sum_products = partial(
            DesignMatrix.sum_score_products, params=selection.to_storage_order(params), clusters=clusters
        )
        return selection.to_spec_order(self._map_reduce(selection, sum_products).compute_large_sample_variance())

    def build_unstandardising_matrix(self, active: IntArray) -> FloatArray:
        """Return the matrix that converts standardised estimates to those of the unscaled columns."""
        matrix = np.diag(1 / self._scales[active])
        matrix[0] -= self._centres[active] / self._scales[active]
        return matrix

    def _validate_size(self, source_name: str) -> None:
        level_counts = {
            name: len(encoder.levels) for name, encoder in self.encoders.items() if encoder.coding == "levels"
        }
        if level_counts:
            name = max(level_counts, key=level_counts.__getitem__)
            if level_counts[name] > max(sum(self.effective_counts) / 2, _ALWAYS_ALLOWED_LEVEL_COUNT):
                cause = f"{name!r} has {level_counts[name]:,} levels in {self.row_count:,} rows"
                remedy = "If it is an identifier, declare it as `id`; if an amount, as numeric."
                raise InputError(source_name, cause, remedy, code="too_many_levels")

        dummy_counts = {name: max(level_count - 1, 1) for name, level_count in level_counts.items()}
        column_count = sum(math.prod(dummy_counts.get(name, 1) for name in term) for term in self.terms)
        if column_count > MAX_COLUMNS:
            cause = f"the model would have {column_count:,} columns, and the limit is {MAX_COLUMNS:,}"
            remedy = "Pool levels with `rare: 1%` or `coding: woe`, or use fewer predictors."
            raise InputError(source_name, cause, remedy, code="too_many_model_columns")

    def _build_matrices(self, batches: BatchCollection[Observations], builder: DesignMatrixBuilder) -> None:
        storage_types = np.array(
            [ColumnStorage.CONSTANT, *(choose_column_storage(column, self.encoders) for column in self.columns)]
        )
        self._storage_indices = storage_types.argsort(kind="stable").argsort()
        column_count = len(storage_types)

        moments = batches.map_reduce(builder.compute_moments)
        is_numeric = storage_types == ColumnStorage.NUMERIC
        self._centres = np.zeros(column_count)
        self._centres[is_numeric] = moments.mean
        self._scales = np.ones(column_count)
        self._scales[is_numeric] = np.where(moments.std_dev > 0, moments.std_dev, 1)
        build_matrix = partial(builder.build_matrix, self._centres[is_numeric], self._scales[is_numeric])
        self._matrices = batches.map_batches(build_matrix).persist()

        selection = self._select_columns(np.arange(column_count))
        event_sums, gram = self._map_reduce(selection, DesignMatrix.compute_gram)
        self._event_sums = selection.to_spec_order(event_sums)  # X'y
        self._gram = selection.to_spec_order(gram)  # X'X

    def _select_columns(self, active: IntArray) -> _ColumnSelection:
        return _ColumnSelection(self._storage_indices[active])

    def _map_reduce[Result](self, selection: _ColumnSelection, function: Callable[[DesignMatrix], Result]) -> Result:
        """Run one pass of `function` over the selected columns, which it receives in storage order."""
        return self._matrices.map_reduce(partial(_apply_to_columns, selection.sorted_indices, function))
