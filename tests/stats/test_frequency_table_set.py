from functools import reduce
from operator import add

import numpy as np
import pytest
from helpers.frequency_tables import SCORE, Y, Z, make_table_from_rows, make_unweighted_table, split_row_indices
from numpy.testing import assert_array_equal

from govreport.stats import frequency_table_set
from govreport.stats.calibration import MAX_LOG_ODDS
from govreport.stats.discrimination import Ranking
from govreport.stats.frequency_table import FrequencyTable, Weights
from govreport.stats.frequency_table_set import FrequencyTableSet, quantize_scores, quantize_table, subsample_ids


@pytest.mark.parametrize("chunk_key_count", [1, 7, 150])
def test_chunked_merge_equals_table_of_all_rows(monkeypatch, chunk_key_count):
    monkeypatch.setattr(frequency_table_set, "_MERGE_CHUNK_KEY_COUNT", chunk_key_count)
    rng = np.random.default_rng(5)
    values, outcome = rng.normal(size=900).round(2), rng.integers(3, size=900)
    tables = [
        FrequencyTable.from_values(values[row_indices], outcome[row_indices], Weights())
        for row_indices in np.split(values.argsort(), [0, 400])
    ]
    tables += [FrequencyTable.from_values(values[start::3], outcome[start::3], Weights()) for start in range(3)]
    merged = FrequencyTableSet({"all": tables}, 1800, quantize_table).get_merged_table("all")
    exact_table = FrequencyTable.from_values(values, outcome, Weights())
    assert_array_equal(merged.keys, exact_table.keys)
    assert_array_equal(merged.sums, 2 * exact_table.sums)


def test_quantization_preserves_auc_for_rare_events():
    rng = np.random.default_rng(6)
    outcomes = rng.random(50_000) < 0.0015
    exact = make_table_from_rows(rng.normal(outcomes - 7.0), outcomes)
    quantized = quantize_table(exact)
    assert len(quantized.keys) < len(exact.keys)
    assert Ranking.from_table(quantized).count_pairs().auc == pytest.approx(
        Ranking.from_table(exact).count_pairs().auc, abs=1e-5
    )


def test_quantization_preserves_max_log_odds():
    assert quantize_scores(np.array([-MAX_LOG_ODDS, MAX_LOG_ODDS])).tolist() == [-MAX_LOG_ODDS, MAX_LOG_ODDS]


def test_id_subsampling_preserves_low_order_bits():
    ids = np.array([2**63, 2**63 + 1, 2**63 + 64], np.uint64)
    assert subsample_ids(FrequencyTable.from_values(ids, np.zeros(3, np.int8), Weights())).keys.tolist() == [
        2**63,
        2**63 + 64,
    ]


@pytest.mark.parametrize("max_exact_row_count", [100, 399, 400])
@pytest.mark.parametrize("batch_count", [2, 13])
def test_tables_are_thinned_only_above_limit_for_any_batch_count(monkeypatch, max_exact_row_count, batch_count):
    monkeypatch.setattr(frequency_table_set, "MAX_EXACT_ROW_COUNT", max_exact_row_count)
    monkeypatch.setattr(frequency_table_set, "MAX_PENDING_VALUES", 150)
    scores = SCORE + Z * 1e-6
    tables = [
        FrequencyTableSet(
            {"all": [make_table_from_rows(scores[row_indices], Y[row_indices])]}, len(row_indices), quantize_table
        )
        for row_indices in split_row_indices(batch_count)
    ]
    actual = reduce(add, tables).get_merged_table("all")
    exact_table = make_table_from_rows(scores, Y)
    expected = exact_table if max_exact_row_count == 400 else quantize_table(exact_table)
    assert_array_equal(actual.keys, expected.keys)
    assert_array_equal(actual.sums, expected.sums)


def test_merged_table_combines_names_and_ignores_missing_names():
    table_set = FrequencyTableSet(
        {"a": [make_table_from_rows(SCORE[:99], Y[:99])], "b": [make_table_from_rows(SCORE[99:], Y[99:])]},
        400,
        quantize_table,
    )
    assert_array_equal(table_set.get_merged_table("a", "b", "absent").sums, make_unweighted_table().sums)
    assert table_set.get_merged_table("absent") is None
