"""Results are invariant to how rows are counted, weighted, ordered and split into batches."""

import numpy as np
import pandas as pd
import pytest
from helpers.comparison import MINIMAL_SPEC, SCORE_COLUMN, find_differences, get_exclusion_counts, run_validation
from helpers.fixtures import EQUATION, SPEC, make_loan_frame
from pytest import approx
from scipy.special import expit, logit

from govreport.data import batch
from govreport.errors import InputError
from govreport.evaluation import row_copies
from govreport.models.preprocessing import quantile_sketch
from govreport.stats import frequency_table_set
from govreport.stats.copy_detection import Copies

ANALYSIS_KEYS = {
    "date": "opened",
    "segments": ["channel"],
    "grade": {"scale": {"A": 0.05, "B": 0.2, "C": 1}, "previous": "previous_grade", "correlation": 0.1},
    "challengers": {"external": {"column": "external", "kind": "probability"}, "recent": {"refit": "val"}},
}
PREPROCESSED_PREDICTORS = {
    "x": {"type": "numeric", "missing": "indicator", "cap": {"quantile": 0.98}},
    "z": {"type": "numeric", "bins": "auto"},
    "channel": {"type": "categorical", "rare": 0.01},
    "noise": "numeric",
}
MODELS = {
    "stepwise": {"predictors": PREPROCESSED_PREDICTORS, "selection": "stepwise", "interactions": [["x", "channel"]]},
    "panel": {"predictors": PREPROCESSED_PREDICTORS, "id": "account"},
    "one row for each id": SPEC | {"id": "id"},
    "firth": SPEC | {"fit": "firth"},
    "lasso": SPEC | {"fit": {"method": "l1", "strength": 0.01}},
    "equation": {"equation": EQUATION},
}
UNUSED_COLUMN_KEYS = ["unused_column_checksums"]  # the weight column is unused in an unweighted run


def make_frame_with_all_columns(seed, row_count=900):
    frame = make_loan_frame(row_count, seed, lift=0.2 * seed)
    rng = np.random.default_rng(seed + 50)
    return frame.assign(
        x=frame.x.mask(rng.random(row_count) < 0.05),
        bad=frame.bad.mask(rng.random(row_count) < 0.02),
        noise=rng.normal(size=row_count).round(1),
        external=pd.Series(expit(logit(frame.pd) + rng.normal(size=row_count)))
        .round(2)
        .mask(rng.random(row_count) < 0.05),
        previous_grade=rng.choice(["A", "B", "C", None], row_count),
        opened=rng.choice(["2024-02-01", "2024-05-01"], row_count),
        account=rng.integers(0, row_count // 2, row_count) + 10_000 * seed,
        w=rng.integers(1, 5, row_count),
    )


DEV, VAL = make_frame_with_all_columns(0), make_frame_with_all_columns(1)


@pytest.mark.parametrize("model", [*MODELS, "oversampled"])
def test_frequency_weights_equal_repeated_rows_that_are_not_copies(model, monkeypatch):
    monkeypatch.setattr(row_copies, "detect_copies", lambda groups, identity: Copies())
    oversampled = SPEC | {"target": {"column": "bad", "population_rate": 0.03}}
    spec = MINIMAL_SPEC | ANALYSIS_KEYS | MODELS.get(model, oversampled)
    weighted = run_validation(spec | {"weight": {"column": "w", "kind": "frequency"}}, DEV, VAL)
    repeated = run_validation(spec, *(frame.loc[frame.index.repeat(frame.w)] for frame in (DEV, VAL)))
    differences = find_differences(
        weighted,
        repeated,
        [
            "rows_read",
            "rows_used",
            "selection_row_count",
            "waterfall",
            "detail",
            "summary",
            "reason",
            "copy_count",
            "check_index",
            "duplicate_rows",
            *UNUSED_COLUMN_KEYS,
        ],
    )
    assert set(differences) <= {".model.row_count", ".model.replication_fit.row_count"}  # these count unweighted rows


def test_holdout_with_frequency_weights_equals_holdout_of_repeated_rows():
    weighted = run_validation(SPEC | {"weight": {"column": "w", "kind": "frequency"}}, DEV, holdout=0.3)
    repeated = run_validation(SPEC, DEV.loc[DEV.index.repeat(DEV.w)], holdout=0.3)
    assert weighted.record.samples["val"].auc == approx(repeated.record.samples["val"].auc)


@pytest.mark.parametrize("model", MODELS)
def test_results_are_invariant_to_the_scale_of_sampling_weights(model):
    spec = MINIMAL_SPEC | ANALYSIS_KEYS | MODELS[model] | {"weight": {"column": "w", "kind": "sampling"}}
    assert (
        find_differences(
            run_validation(spec, DEV, VAL),
            run_validation(spec, DEV.assign(w=DEV.w * 1234.5), VAL.assign(w=VAL.w / 700)),
        )
        == {}
    )


def test_constant_sampling_weights_equal_no_weights():
    spec = (
        MINIMAL_SPEC
        | ANALYSIS_KEYS
        | {"score": SCORE_COLUMN, "challengers": {"external": ANALYSIS_KEYS["challengers"]["external"]}}
    )
    weighted = run_validation(
        spec | {"weight": {"column": "w", "kind": "sampling"}}, DEV.assign(w=50), VAL.assign(w=50)
    )
    sandwich_estimate_keys = ["calibration_slope", "calibration_intercept", "slope"]
    differences = find_differences(
        weighted, run_validation(spec, DEV, VAL), sandwich_estimate_keys + UNUSED_COLUMN_KEYS
    )
    slope_interval_paths = [
        f".checks.{index}.interval"
        for index, check in enumerate(weighted.record.checks)
        if check.id == "calibration_slope"
    ]
    assert {
        path: pair for path, pair in differences.items() if path.rpartition(".")[0] not in slope_interval_paths
    } == {}


@pytest.mark.parametrize("weight_type", ["sampling", "frequency"])
def test_negative_weight_is_rejected_and_missing_or_zero_weight_is_counted(weight_type):
    spec, frame = SPEC | {"weight": {"column": "w", "kind": weight_type}}, make_loan_frame(500)
    with pytest.raises(InputError, match="is negative"):
        run_validation(spec, frame.assign(w=[-1] + [1] * 499))
    sample = run_validation(spec, frame.assign(w=[0, 0, None] + [1] * 497)).record.samples["dev"]
    assert (get_exclusion_counts(sample), sample.rows_used) == ({("zero_weight", ""): 2, ("no_weight", ""): 1}, 497)


@pytest.mark.parametrize(
    "spec_keys",
    [
        MODELS["stepwise"],
        MODELS["panel"] | {"weight": {"column": "w", "kind": "sampling"}},
        MODELS["equation"] | {"score": SCORE_COLUMN, "weight": {"column": "w", "kind": "frequency"}},
        MODELS["firth"],
    ],
)
def test_results_are_invariant_to_row_order_and_batch_size(spec_keys, monkeypatch):
    spec = MINIMAL_SPEC | ANALYSIS_KEYS | spec_keys
    expected = run_validation(spec, DEV, VAL)
    monkeypatch.setattr(
        batch, "BATCH_ROW_COUNT", 149
    )  # after sorting, some batches have one class, no outcome or no score
    assert find_differences(expected, run_validation(spec, DEV.sort_values(["bad", "pd"]), VAL.sort_values("x"))) == {}


def lower_exact_row_limit(monkeypatch):
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 1000)
    monkeypatch.setattr(frequency_table_set, "MAX_EXACT_ROW_COUNT", 1500)


def test_quantized_auc_is_within_its_error_bound(monkeypatch):
    spec, dev, val = SPEC | ANALYSIS_KEYS, make_frame_with_all_columns(0, 6000), make_frame_with_all_columns(1, 6000)
    exact = run_validation(spec, dev, val)
    lower_exact_row_limit(monkeypatch)
    quantized = run_validation(spec, dev, val)
    assert quantized.checks.status.tolist() == exact.checks.status.tolist()
    for name, expected in exact.record.samples.items():
        sample = quantized.record.samples[name]
        assert (sample.is_quantized, expected.is_quantized) == (True, False)
        assert abs(sample.auc - expected.auc) <= sample.auc_error_bound < 1e-4
        assert (sample.ks, sample.brier.value) == approx((expected.ks, expected.brier.value), abs=5e-4)
        assert sample.challengers["external"].gain.interval == approx(
            expected.challengers["external"].gain.interval, abs=1e-4
        )
    assert quantized.record.samples["val"].psi == approx(exact.record.samples["val"].psi, abs=2e-4)


def make_rounding_sensitive_frame():
    """Return predictors whose values rounding would merge, move across a bin edge, or put in a single bin."""
    frame = make_loan_frame(6000)
    rng = np.random.default_rng(3)
    point_mass = np.where(rng.random(6000) < 0.3, 0.1, rng.random(6000))
    return frame.assign(
        month=202301 + rng.integers(0, 4, 6000),
        point_mass=point_mass,
        on_edge=np.where(rng.random(6000) < 0.1, -99999, point_mass),
        large_offset=1e9 + rng.random(6000),
    )


ROUNDING_SENSITIVE_SPEC = MINIMAL_SPEC | {
    "predictors": {
        "month": "numeric",
        "point_mass": "numeric",
        "on_edge": {"type": "numeric", "bins": [0.1, 0.7], "special": -99999, "missing": "level"},
        "large_offset": "numeric",
    }
}


def test_binning_above_the_exact_row_limit_keeps_each_value_in_its_bin(monkeypatch):
    frame = make_rounding_sensitive_frame()
    exact = run_validation(ROUNDING_SENSITIVE_SPEC, frame).record
    lower_exact_row_limit(monkeypatch)
    monkeypatch.setattr(quantile_sketch, "MAX_SAMPLED_VALUES", 500)
    record = run_validation(ROUNDING_SENSITIVE_SPEC, frame).record
    actual = record.model.scorer.encoders
    expected = exact.model.scorer.encoders
    profiles = record.samples["dev"].profiles
    assert actual["month"] == expected["month"]
    assert (actual["on_edge"].woe, actual["on_edge"].min_value) == (
        expected["on_edge"].woe,
        expected["on_edge"].min_value,
    )
    assert (
        profiles["point_mass"].distribution.counts[actual["point_mass"].binning.get_bin_names().index("0.1")]
        == frame.point_mass.between(0.099, 0.101).sum()  # its bin allows 1% for rounding
    )
    assert profiles["large_offset"].distribution.shares[:-1] == approx([0.1] * 10, abs=0.015)
    # The stored range omits the lowest and the highest value, if few rows have them.
    assert max(profile.out_of_range_share for profile in profiles.values()) <= 2 / len(frame)


def test_results_above_the_exact_row_limit_are_invariant_to_row_order(monkeypatch):
    lower_exact_row_limit(monkeypatch)
    monkeypatch.setattr(quantile_sketch, "MAX_SAMPLED_VALUES", 50)
    frame = make_rounding_sensitive_frame().assign(point_mass=lambda frame: frame.point_mass.round(3))
    assert (
        find_differences(
            run_validation(ROUNDING_SENSITIVE_SPEC, frame),
            run_validation(ROUNDING_SENSITIVE_SPEC, frame.sort_values("point_mass")),
        )
        == {}
    )


def test_id_subsample_approximates_the_design_effect(monkeypatch):
    spec, frame = SPEC | {"id": "id"}, make_loan_frame(16_000).iloc[np.arange(32_000) // 2]
    frame = frame.assign(x=frame.x + 1e-4 * (np.arange(32_000) % 2))  # exact copies would be discounted instead
    exact = run_validation(spec, frame).record
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 16_000)
    monkeypatch.setattr(frequency_table_set, "MAX_EXACT_ROW_COUNT", 1500)
    record = run_validation(spec, frame).record
    assert exact.samples["dev"].design_effects.auc == approx(2, rel=1e-3)
    assert record.samples["dev"].id_statistics.is_sampled
    assert record.samples["dev"].design_effects.auc == approx(2, rel=0.3)
    assert record.model.intercept.std_error == approx(exact.model.intercept.std_error, rel=0.3)
