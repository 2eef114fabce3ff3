"""Scoring the profiled rows with a model file, to find the columns that hold its output."""

from collections.abc import Iterable, Mapping
from contextlib import closing

import numpy as np
import pandas as pd

from govreport.array_types import FloatArray, IntArray
from govreport.config.model_spec import Spec
from govreport.data.batch import ColumnKey, ColumnValues, RowBatch
from govreport.data.level_vocabulary import LevelVocabulary
from govreport.data.observations import Observations, ReadStatistics
from govreport.engine.local_engine import LocalEngine
from govreport.models.adapters.protocols import Estimator
from govreport.models.equation_parser import EquationParser
from govreport.models.factory import build_supplied_model
from govreport.models.preprocessing.encoder_fitting import fit_encoders
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.stats.frequency_table import Weights

_MAX_SCORED_ROW_COUNT = 10_000
_TOLERANCE = 1e-4  # accepts a probability that was rounded to four decimals
_MIN_MATCHING_SHARE = 0.5  # below 1, because the implementation check must see a score that is wrong in some rows


def predict_with_estimator(estimator: Estimator, profiles_by_input: Mapping[str, ColumnProfile]) -> FloatArray:
    """Return the probability of the event for the first rows."""
    rows = slice(_MAX_SCORED_ROW_COUNT)
    columns = {
        name: (profile.get_row_numbers() if profile.is_numeric else profile.levels.map_levels(str, np.nan, object))[
            rows
        ]
        for name, profile in profiles_by_input.items()
    }
    return estimator.predict_probabilities(pd.DataFrame(columns))


def predict_with_equation(
    spec: Spec, parser: EquationParser, profiles: Mapping[str, ColumnProfile], outcomes: IntArray
) -> FloatArray:
    """Return the probability of the event for the first rows. `profiles` is keyed by the predictors of `parser`."""
    vocabulary = LevelVocabulary.from_spec(spec)
    columns: dict[ColumnKey, ColumnValues] = {}
    for name, predictor in parser.predictors.items():
        if predictor.type == "numeric":
            columns[ColumnKey("number", name)] = profiles[name].get_row_numbers()
        else:
            columns[ColumnKey("level", name)] = vocabulary.get_column(name).fold_column(profiles[name].levels)
    row_indices = np.arange(min(len(outcomes), _MAX_SCORED_ROW_COUNT))
    batch = RowBatch((0, 0), len(outcomes), columns).take_rows(row_indices)
    observations = Observations(batch, outcomes[row_indices], Weights(), None, ReadStatistics())
    with closing(LocalEngine()) as engine:
        batches = engine.read_batches([lambda: [lambda: observations]])
        encoders = fit_encoders(batches, batch.row_count, parser.predictors, parser.get_specified_levels(), "the data")
    model = build_supplied_model(spec, parser, encoders, None, 0.0).scorer
    return model.scale.to_probability(model.predict_scores(batch, "the data").scores)


def find_matching_columns(columns: Iterable[ColumnProfile], probabilities: FloatArray) -> list[str]:
    """Return the names of the `columns` whose first rows equal `probabilities`, with the best match first."""
    is_scored = ~np.isnan(probabilities)
    match_counts = {
        column.name: np.count_nonzero(
            np.abs(column.get_row_numbers()[: len(probabilities)] - probabilities) <= _TOLERANCE
        )
        for column in columns
        if column.is_numeric and (column.sorted_numbers % 1).any()
    }
    names = [name for name, count in match_counts.items() if count > _MIN_MATCHING_SHARE * is_scored.sum()]
    return sorted(names, key=lambda name: -match_counts[name])
