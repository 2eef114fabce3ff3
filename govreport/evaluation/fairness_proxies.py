"""The search for inputs that reveal a protected attribute, on the sampled rows."""

import numpy as np

from govreport.array_types import BoolArray, IntArray
from govreport.base_record import NAN
from govreport.evaluation.fairness_records import AttributeResult, ProxyResult
from govreport.evaluation.row_sample import RowSample
from govreport.evaluation.score_tables import group_rows_by_level
from govreport.models.estimator_model import EstimatorModel
from govreport.models.linear import LinearModel
from govreport.models.protocols import Model
from govreport.stats.frequency_table import EVENT, UNKNOWN
from govreport.stats.proxy_detection import CrossValidation


def list_known_inputs(model: Model) -> list[str]:
    """Return the columns on which the score depends, which omits monitored predictors. A score column has none."""
    if isinstance(model, LinearModel):
        return model.equation.predictors
    return model.input_columns if isinstance(model, EstimatorModel) else []


def add_proxies(attribute: AttributeResult, column: str, sample: RowSample, model: Model) -> AttributeResult:
    """Return `attribute` with the proxies of each group that has enough sampled rows. `column` is not its own proxy."""
    bin_indices = {
        name: model.encoders[name].assign_bins(sample.batch)
        for name in list_known_inputs(model) or model.encoders  # a score column has only monitored predictors
        if name.casefold() != column.casefold()
    }
    rows_by_level = dict(group_rows_by_level(sample.batch, column, source_name=""))
    if not bin_indices or attribute.reference not in rows_by_level:
        return attribute
    weights = sample.weights.apply_weights(np.ones(sample.row_count))

    def split_rows(rows: IntArray, labels: BoolArray) -> CrossValidation | None:
        return CrossValidation.from_rows(labels, sample.multiplicities[rows], weights[rows])

    reference_rows = rows_by_level.pop(attribute.reference)
    labeled_rows = reference_rows[sample.outcome[reference_rows] != UNKNOWN]
    outcome_folds = split_rows(labeled_rows, sample.outcome[labeled_rows] == EVENT)
    outcome_aucs: dict[str | None, float] = {
        name: outcome_folds.estimate_auc([indices[labeled_rows]]).value
        for name, indices in bin_indices.items()
        if outcome_folds
    }
    input_sets: dict[str | None, list[IntArray]] = {name: [indices] for name, indices in bin_indices.items()}
    if len(bin_indices) > 1:
        input_sets[None] = list(bin_indices.values())

    groups = dict(attribute.groups)
    for level in groups.keys() & rows_by_level.keys():
        rows = np.concatenate([reference_rows, rows_by_level[level]])
        if folds := split_rows(rows, np.arange(len(rows)) >= len(reference_rows)):
            proxies = [
                ProxyResult(
                    predictor=name,
                    auc=folds.estimate_auc([indices[rows] for indices in inputs], groups[level].cluster_size),
                    reference_outcome_auc=outcome_aucs.get(name, NAN),
                )
                for name, inputs in input_sets.items()
            ]
            groups[level] = groups[level].replace_fields(proxies=proxies)
    return attribute.replace_fields(groups=groups)
