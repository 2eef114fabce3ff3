"""Each fault is injected into a known number of rows, which gives the expected value."""

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import AS_OF, SPEC, get_check, make_loan_frame

from govreport import InputError, validate

DEV = make_loan_frame(2000).assign(day="2024-06-30")
VALIDATION = make_loan_frame(2000, 1).assign(day="2025-06-30")
ID_SPEC = SPEC | {"id": "id"}
DATED_ID_SPEC = ID_SPEC | {"date": "day"}


def replace_first_rows(row_count, frame=VALIDATION, **values):
    """Return `frame` with the first `row_count` rows of each column in `values` replaced."""
    return frame.assign(
        **{column: frame[column].mask(frame.index < row_count, value) for column, value in values.items()}
    )


def get_value_and_status(results, check_id, sample=None, subject=None):
    check = get_check(results, check_id, sample, subject)
    return pytest.approx(check.value, nan_ok=True), check.status


def test_clean_data_passes_every_data_check():
    checks = validate(DATED_ID_SPEC, DEV, oot=VALIDATION, as_of=AS_OF).checks
    check_ids = {
        "excluded_rows", "overlap", "time_order", "repeated_ids", "missing_change", "out_of_range", "unseen_levels",
        "constant", "vanished", "unit_change",
    }  # fmt: skip
    assert set(checks.id) >= check_ids
    assert set(checks.status[checks.id.isin(check_ids)]) == {"green"}


@pytest.mark.parametrize(
    ("row_count", "expected_status"), [(100, "green"), (101, "amber"), (400, "amber"), (401, "red")]
)
def test_missing_values_set_missing_change_and_excluded_rows(row_count, expected_status):
    results = validate(SPEC, DEV, replace_first_rows(row_count, x=np.nan))
    assert get_value_and_status(results, "missing_change", subject="x") == (row_count / 2000, expected_status)
    assert get_value_and_status(results, "excluded_rows", "val") == (row_count / 2000, expected_status)
    assert "x is missing" in get_check(results, "excluded_rows", "val").reason


def test_imputation_does_not_mask_decrease_in_missing_values():
    spec = SPEC | {"predictors": {"x": {"type": "numeric", "missing": "median"}}}
    results = validate(spec, replace_first_rows(600, DEV, x=np.nan), VALIDATION)
    assert get_value_and_status(results, "missing_change", subject="x") == (0.3, "red")
    assert get_value_and_status(results, "excluded_rows", "dev") == (0, "green")


def test_filtered_rows_are_not_counted_as_excluded():
    filtered = replace_first_rows(1000, replace_first_rows(1100, bad=np.nan), day="skip")
    results = validate(SPEC | {"where": {"day": {"not": "skip"}}}, DEV, filtered)
    assert get_value_and_status(results, "excluded_rows", "val") == (0.1, "amber")


@pytest.mark.parametrize(
    ("row_count", "value", "expected_status"), [(100, 9, "green"), (101, -9, "amber"), (401, 9, "red")]
)
def test_out_of_range_share_sets_status(row_count, value, expected_status):
    clipped = VALIDATION.assign(x=VALIDATION.x.clip(*DEV.x.quantile([0.01, 0.99])))
    results = validate(SPEC, DEV, replace_first_rows(row_count, clipped, x=value))
    assert get_value_and_status(results, "out_of_range", subject="x") == (row_count / 2000, expected_status)


@pytest.mark.parametrize(("row_count", "expected_status"), [(20, "green"), (21, "amber"), (101, "red")])
def test_unseen_level_share_sets_status(row_count, expected_status):
    results = validate(SPEC, DEV, replace_first_rows(row_count, channel="phone"))
    assert get_value_and_status(results, "unseen_levels", subject="channel") == (row_count / 2000, expected_status)
    assert "'phone'" in get_check(results, "unseen_levels", subject="channel").reason


@pytest.mark.parametrize(("day", "expected"), [("2024-06-30", (0.05, "amber")), ("2024-07-01", (0, "green"))])
def test_time_order_counts_rows_not_after_development(day, expected):
    results = validate(DATED_ID_SPEC, DEV, oot=replace_first_rows(100, day=day), as_of=AS_OF)
    assert get_value_and_status(results, "time_order") == expected


@pytest.mark.parametrize(("event_count", "expected_status"), [(40, "green"), (39, "amber"), (20, "amber"), (19, "red")])
def test_events_per_parameter_sets_status(event_count, expected_status):
    dev = pd.concat([DEV[DEV.bad == 0], DEV[DEV.bad == 1][:event_count]])
    results = validate(SPEC, dev)
    assert get_value_and_status(results, "events_per_parameter") == (
        event_count / 4,
        expected_status,
    )  # x, z and two dummies


@pytest.mark.parametrize(("column", "value"), [("z", 0.0), ("channel", "web")])
def test_constant_predictor_is_red(column, value):
    results = validate(SPEC, DEV, VALIDATION.assign(**{column: value}))
    assert get_value_and_status(results, "constant", subject=column) == (1, "red")
    assert results.recommendation == "investigate"


def test_absent_rare_flag_is_not_constant_in_small_sample():
    spec = SPEC | {"predictors": {"x": "numeric", "flag": "numeric"}}
    results = validate(spec, DEV.assign(flag=DEV.index % 50 // 49), VALIDATION[:100].assign(flag=0))
    assert get_value_and_status(results, "constant", subject="flag") == (0, "green")  # 0.98 ** 100 is 13%


@pytest.mark.parametrize("missing", ["drop", "median"])
def test_fully_missing_predictor_is_red(missing):
    spec = SPEC | {"predictors": {"x": "numeric", "z": {"type": "numeric", "missing": missing}}}
    results = validate(spec, DEV, VALIDATION.assign(z=np.nan))
    assert (get_value_and_status(results, "vanished", subject="z"), results.status) == ((1, "red"), "red")


@pytest.mark.parametrize(("factor", "expected_status"), [(2, "green"), (12, "red"), (100, "red"), (0.001, "red")])
def test_unit_change_measures_scale_factor(factor, expected_status):
    results = validate(SPEC, DEV, VALIDATION.assign(z=DEV.z * factor))
    assert get_value_and_status(results, "unit_change", subject="z") == (factor, expected_status)


MACRO_SPEC = SPEC | {"predictors": SPEC["predictors"] | {"gdp": "numeric"}}
MACRO_DEV = DEV.assign(day=[f"2024-{index % 12 + 1:02}-15" for index in DEV.index], gdp=2 + DEV.index % 12 / 10)


@pytest.mark.parametrize("spec", [{"date": "day"}, {"period_predictors": "gdp"}], ids=["detected", "declared"])
@pytest.mark.parametrize(("gdp", "expected_status"), [(2.5, "green"), (-0.1, "amber")])
def test_period_level_predictor_is_checked_only_for_range(spec, gdp, expected_status):
    results = validate(MACRO_SPEC | spec, MACRO_DEV, oot=VALIDATION.assign(gdp=gdp, z=1.0), as_of=AS_OF)
    for check_id in ("constant", "unit_change", "out_of_range", "csi"):
        assert get_check(results, check_id, subject="gdp").status == "info"
    assert get_check(results, "period_range", subject="gdp").status == expected_status
    assert get_check(results, "constant", subject="z").status == "red"


def test_undated_predictor_with_few_values_is_not_period_level():
    results = validate(MACRO_SPEC, MACRO_DEV, oot=VALIDATION.assign(gdp=2.5))
    assert get_check(results, "constant", subject="gdp").status == "red"


def test_unknown_period_predictor_is_rejected():
    with pytest.raises(InputError, match="`period_predictors` contains 'gpd'"):
        validate(MACRO_SPEC | {"period_predictors": "gpd"}, MACRO_DEV)
