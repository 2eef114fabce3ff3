from functools import reduce
from operator import add

import numpy as np
import pytest

from govreport.config.model_spec import Spec
from govreport.data.batch import CategoricalColumn, ColumnKey, RowBatch
from govreport.data.observations import Observations, ReadStatistics
from govreport.evaluation.analyses.protocols import EvaluationSettings, ScoredBatch
from govreport.evaluation.row_sample import RowSample
from govreport.models.linear import DesignColumn, Equation, LinearModel
from govreport.models.preprocessing.binning import Binning
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.stats.frequency_table import EVENT, NON_EVENT, Weights

MODEL = LinearModel(
    encoders={"x": PredictorEncoder(name="x", binning=Binning(cuts=[0.0]), coding="value")},
    equation=Equation(intercept=-1.0, columns=[DesignColumn(factors=(("x", None),))], estimates=[0.5]),
)
SPEC = Spec.model_validate({"model": {"name": "m"}, "target": "y", "predictors": {"x": "numeric"}})
SETTINGS = EvaluationSettings(SPEC, MODEL, {}, "rows", None)


def sample_rows(values, regions, outcome, max_rows_per_outcome):
    names = list(dict.fromkeys(regions))  # the codes depend on the row order, as they do in a file
    columns = {
        ColumnKey("number", "x"): values,
        ColumnKey("level", "region"): CategoricalColumn(np.array([names.index(name) for name in regions]), names),
    }
    observations = Observations(RowBatch((0, 0), len(values), columns), outcome, Weights(), None, ReadStatistics())
    scored_batch = ScoredBatch.from_observations("dev", observations, SETTINGS)
    return RowSample.from_scored_batch(scored_batch, SETTINGS, max_rows_per_outcome)


def draw_rows(decimals):
    generator = np.random.default_rng(0)
    values = generator.normal(size=3000).round(decimals)
    return values, generator.choice(["n", "s", "w"], 3000), (generator.random(3000) < 0.02).astype(np.int8)


@pytest.mark.parametrize("decimals", [0, 2, 6])
def test_sample_is_independent_of_row_order_and_batching(decimals):
    columns = draw_rows(decimals)
    expected = sample_rows(*columns, 100)
    batches = np.array_split(np.random.default_rng(1).permutation(3000), 7)
    merged = reduce(add, (sample_rows(*(column[rows] for column in columns), 200) for rows in batches)).limit_rows(100)
    np.testing.assert_array_equal(merged.hashes, expected.hashes)
    np.testing.assert_array_equal(merged.scores, expected.scores)
    np.testing.assert_array_equal(merged.weights.value, expected.weights.value)
    np.testing.assert_array_equal(merged.batch.get_levels("region").codes, expected.batch.get_levels("region").codes)


def test_few_distinct_rows_are_covered_exactly():
    values, regions, outcome = draw_rows(0)
    sample = sample_rows(values, regions, outcome, 100)
    assert sample.is_complete
    assert sample.weights.squared is None
    assert sample.weights.value @ sample.batch.get_numbers("x") == pytest.approx(values.sum())


def test_rare_events_are_kept_and_weights_sum_to_the_outcome_totals():
    values, regions, outcome = draw_rows(6)
    sample = sample_rows(values, regions, outcome, 100)
    assert not sample.is_complete
    assert np.bincount(sample.outcome).tolist() == [100, outcome.sum()]
    for code in (NON_EVENT, EVENT):
        assert sample.weights.value[sample.outcome == code].sum() == pytest.approx((outcome == code).sum())
