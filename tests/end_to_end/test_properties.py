"""Metrics, intervals and statuses are invariant to units, level names, column order and batching.

evaluation/test_invariance.py covers weights and sorted rows in small batches. data/test_format_equivalence.py covers
the values that each file format gives.
"""

import numpy as np
import pandas as pd
import pytest
from helpers.comparison import MINIMAL_SPEC, find_differences, run_validation
from helpers.data_files import read_batches
from helpers.fixtures import AS_OF, EQUATION, SPEC, make_loan_frame
from pytest import approx

import govreport
from govreport.data import batch

BREAKDOWN_SPEC = {"id": "account", "segments": ["channel"], "grade": {"scale": {"A": 0.05, "B": 0.2, "C": 1}}}
PREPROCESSED_PREDICTORS = {
    "x": {"type": "numeric", "missing": "indicator", "cap": {"quantile": 0.98}},
    "z": {"type": "numeric", "bins": "auto"},
    "channel": {"type": "categorical", "rare": 0.01},
}
MODEL_SPECS = {
    "default": SPEC,
    "preprocessed": MINIMAL_SPEC | {"predictors": PREPROCESSED_PREDICTORS, "selection": "stepwise"},
    "interacting": SPEC | {"interactions": [["x", "z"], ["x", "channel"]]},
    "firth": SPEC | {"fit": "firth"},
    "lasso": SPEC | {"fit": {"method": "l1", "strength": 0.01}},
}
RENAMED_LEVELS = {
    "branch": "zweigstelle",
    "broker": "10",
    "web": "Ägent, direct",
}  # the new names sort in a different order


def make_sample(seed, row_count=700):
    frame = make_loan_frame(row_count, seed, shift=0.1 * seed).drop(columns="pd")
    rng = np.random.default_rng(seed)
    accounts = rng.integers(0, row_count // 2, row_count) + 10_000 * seed
    return frame.assign(x=frame.x.mask(rng.random(row_count) < 0.03), account=accounts, opened=f"202{seed}-02-01")


DEV = make_sample(0)
VAL = make_sample(1)


TEXT_KEYS = ("reason", "status_reason", "detail", "summary", "not_applicable_reason")  # they name the event


def index_checks(results, rename_subject=str):
    return {(check.id, check.sample, rename_subject(str(check.subject))): check for check in results.record.checks}


def assert_same_checks(expected_results, actual_results, rename_subject=str):
    """Compare every check and the overall status. `rename_subject` maps an expected subject to the actual one."""
    expected_checks = index_checks(expected_results, rename_subject)
    actual_checks = index_checks(actual_results)
    assert actual_checks.keys() == expected_checks.keys()
    for key, expected in expected_checks.items():
        actual = actual_checks[key]
        assert actual.status == expected.status, key
        if expected.id in ("robustness", "weak_segment"):  # their random draws are seeded by the rows' content
            continue
        expected_values = approx((expected.value, *expected.interval), rel=1e-6, abs=1e-9, nan_ok=True)
        assert (actual.value, *actual.interval) == expected_values, key
    assert actual_results.status == expected_results.status
    assert actual_results.recommendation == expected_results.recommendation


def rename_level_in_subject(subject):
    column, _, level = subject.partition(" = ")
    return f"{column} = {RENAMED_LEVELS[level]}" if level in RENAMED_LEVELS else subject


@pytest.mark.parametrize("model", MODEL_SPECS)
def test_checks_are_invariant_to_predictor_units(model):
    spec = MODEL_SPECS[model] | BREAKDOWN_SPEC
    expected = run_validation(spec, DEV, VAL)
    for x_scale, z_scale in [(1e6, 1 / 12), (1e-6, 365.25)]:
        assert_same_checks(
            expected,
            run_validation(spec, *(frame.assign(x=frame.x * x_scale, z=frame.z * z_scale) for frame in (DEV, VAL))),
        )


def test_scaling_a_predictor_divides_its_coefficient_and_standard_error():
    euros, cents = (run_validation(SPEC, DEV.assign(x=DEV.x * unit)).record.model.coefficients[0] for unit in (1, 100))
    assert (cents.estimate * 100, cents.std_error * 100) == approx((euros.estimate, euros.std_error))


@pytest.mark.parametrize("model", MODEL_SPECS)
def test_checks_are_invariant_to_level_names(model):
    spec = MODEL_SPECS[model] | BREAKDOWN_SPEC
    actual = run_validation(spec, *(frame.assign(channel=frame.channel.map(RENAMED_LEVELS)) for frame in (DEV, VAL)))
    assert_same_checks(run_validation(spec, DEV, VAL), actual, rename_level_in_subject)


def test_checks_are_invariant_to_the_reference_level():
    predictors = SPEC["predictors"] | {"channel": {"type": "categorical", "reference": "broker"}}
    assert_same_checks(run_validation(SPEC, DEV, VAL), run_validation(SPEC | {"predictors": predictors}, DEV, VAL))


def test_results_are_invariant_to_target_value_names():
    relabeled_frames = [frame.assign(bad=frame.bad.map({1: "arrears", 0: "paid"})) for frame in (DEV, VAL)]
    actual = run_validation(SPEC | {"target": {"column": "bad", "event": "arrears"}}, *relabeled_frames)
    assert find_differences(run_validation(SPEC, DEV, VAL), actual, ["non_event", *TEXT_KEYS]) == {}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("id_spec", [{}, {"id": "account"}], ids=["rows", "accounts"])
def test_holdout_is_invariant_to_row_order_and_batch_size(seed, id_spec, monkeypatch):
    rng = np.random.default_rng(seed)
    expected = run_validation(SPEC | id_spec, DEV, holdout=0.3)
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", int(rng.integers(40, 700)))
    shuffled = DEV.iloc[rng.permutation(len(DEV)), rng.permutation(DEV.shape[1])]
    assert find_differences(expected, run_validation(SPEC | id_spec, shuffled, holdout=0.3)) == {}


@pytest.mark.parametrize(
    ("write_file", "expected_batch_count"),
    # 700 rows in batches of 97. The CSV file has between 2 and 3 chunks of 97 * 128 bytes, and the remainder is merged.
    [(pd.DataFrame.to_csv, 2), (pd.DataFrame.to_parquet, 8)],
    ids=["csv", "parquet"],
)
@pytest.mark.parametrize(
    "spec", [MODEL_SPECS["preprocessed"], MINIMAL_SPEC | {"equation": EQUATION}], ids=["fitted", "equation"]
)
def test_review_of_a_shuffled_file_in_batches_equals_review_of_the_dataframe(
    spec, write_file, expected_batch_count, tmp_path, monkeypatch
):
    previous_run = run_validation(spec | BREAKDOWN_SPEC | {"date": "opened"}, DEV, VAL)
    frame = make_sample(2)
    path = tmp_path / "review_data"
    expected = govreport.review(previous_run, frame, as_of=AS_OF)
    write_file(frame.sample(frac=1, random_state=0), path, index=False)
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 97)
    assert len(read_batches(path, {"x": "number"})) == expected_batch_count
    assert find_differences(expected, govreport.review(previous_run, path, as_of=AS_OF)) == {}
