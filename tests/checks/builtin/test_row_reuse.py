"""Rows are copied in known numbers, which gives the expected value."""

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import AS_OF, SPEC, get_check, make_loan_frame

from govreport import review, validate

DEV = make_loan_frame(2000).assign(day="2024-06-30")
VALIDATION = make_loan_frame(2000, 1).assign(day="2025-06-30")
ID_SPEC = SPEC | {"id": "id"}
DATED_ID_SPEC = ID_SPEC | {"date": "day"}
CATEGORICAL_SPEC = SPEC | {"predictors": {"channel": "categorical"}}


def replace_first_rows(row_count, frame=VALIDATION, **values):
    """Return `frame` with the first `row_count` rows of each column in `values` replaced."""
    return frame.assign(
        **{column: frame[column].mask(frame.index < row_count, value) for column, value in values.items()}
    )


def get_value_and_status(results, check_id, sample=None, subject=None):
    check = get_check(results, check_id, sample, subject)
    return pytest.approx(check.value, nan_ok=True), check.status


def test_repeated_ids_are_counted():
    results = validate(ID_SPEC, DEV, replace_first_rows(11, id=1))
    assert get_value_and_status(results, "repeated_ids", "val") == (10 / 2000, "amber")


def test_id_on_two_dates_is_not_repeated():
    panel = pd.concat([VALIDATION, VALIDATION.assign(day="2025-09-30")])
    results = validate(DATED_ID_SPEC, DEV, oot=panel, as_of=AS_OF)
    assert get_value_and_status(results, "repeated_ids", "oot") == (0, "green")


@pytest.mark.parametrize(("row_count", "expected_status"), [(0, "green"), (1, "amber"), (100, "amber"), (101, "red")])
def test_overlap_by_id(row_count, expected_status):
    results = validate(ID_SPEC, DEV, replace_first_rows(row_count, id=DEV.id))
    assert get_value_and_status(results, "overlap") == (row_count / 2000, expected_status)


@pytest.mark.parametrize("dtype", [str, float])
def test_overlap_is_independent_of_id_dtype(dtype):
    results = validate(ID_SPEC, DEV, replace_first_rows(200, id=DEV.id).astype({"id": dtype}))
    assert get_value_and_status(results, "overlap") == (0.1, "red")


def test_overlap_by_id_and_date():
    same_accounts = VALIDATION.assign(id=DEV.id)
    samples = {"later": same_accounts, "mixed": replace_first_rows(200, same_accounts, day="2024-06-30")}
    results = validate(DATED_ID_SPEC, DEV, oot=samples, as_of=AS_OF)
    assert [get_value_and_status(results, "overlap", name) for name in samples] == [(0, "green"), (0.1, "red")]


def test_recurring_ids_with_new_content_do_not_overlap():
    assert get_value_and_status(validate(ID_SPEC, DEV, oot=VALIDATION.assign(id=DEV.id)), "overlap") == (0, "green")


@pytest.mark.parametrize(("spec", "role"), [(SPEC, "val"), (SPEC, "oot"), (ID_SPEC, "val"), (ID_SPEC, "oot")])
def test_copy_of_development_sample_is_red(spec, role):
    shuffled_copy = DEV.sample(frac=1, random_state=0).assign(id=VALIDATION.id.to_numpy())
    results = validate(spec, DEV, **{role: shuffled_copy})
    assert (get_value_and_status(results, "overlap"), results.status) == ((1, "red"), "red")


def test_overlap_is_green_without_id():
    assert get_value_and_status(validate(SPEC, DEV, VALIDATION), "overlap") == (0, "green")


@pytest.mark.parametrize(("spec", "role"), [(ID_SPEC, "val"), (DATED_ID_SPEC, "oot")])
def test_overlap_is_not_assessed_for_blank_ids_and_categorical_predictors(spec, role):
    results = validate(spec | CATEGORICAL_SPEC, DEV, as_of=AS_OF, **{role: DEV[:1900].assign(id=np.nan)})
    assert get_check(results, "overlap").status == "not_assessed"
    assert results.status != "green"


def mix_in_development(row_count):
    """Return VALIDATION with its first `row_count` rows replaced by development's, under VALIDATION's ids."""
    return pd.concat([DEV[:row_count], VALIDATION[row_count:]]).assign(id=VALIDATION.id)


@pytest.mark.parametrize("template", ["{:012d}", " {} ", "{}.0", "00{}.00"])
def test_overlap_ignores_id_formatting(template):
    validation = replace_first_rows(200, id=DEV.id)
    results = validate(ID_SPEC, DEV, validation.assign(id=validation.id.map(template.format)))
    assert get_value_and_status(results, "overlap") == (0.1, "red")


def test_leading_zeros_distinguish_ids_within_one_sample():
    ids = [f"{prefix}{number}" for prefix in ("", "00") for number in range(1000)]
    results = validate(ID_SPEC, DEV.assign(id=ids), VALIDATION.assign(id=[f"0{number}" for number in range(2000)]))
    assert results.record.samples["dev"].design_effects.mean_cluster_size == 1
    assert get_value_and_status(results, "repeated_ids", "dev") == (0, "green")
    assert get_value_and_status(results, "overlap") == (0, "green")


@pytest.mark.parametrize("spec", [SPEC, ID_SPEC, DATED_ID_SPEC])
@pytest.mark.parametrize("role", ["val", "oot"])
def test_partial_overlap_is_matched_on_content(spec, role):
    results = validate(spec, DEV, as_of=AS_OF, **{role: mix_in_development(200)})
    assert get_value_and_status(results, "overlap") == (0.1, "red")
    assert results.record.recommendation.cause == "overlap"


def test_overlap_survives_single_precision():
    results = validate(SPEC, DEV, mix_in_development(200).astype({"x": "float32", "z": "float32"}))
    assert get_value_and_status(results, "overlap") == (0.1, "red")


@pytest.mark.parametrize(("row_count", "expected_status"), [(0, "green"), (300, "red"), (1999, "red")])
def test_review_matches_stored_sketch(row_count, expected_status):
    check = get_check(review(validate(SPEC, DEV), mix_in_development(row_count)), "overlap")
    assert (check.value, check.status) == (pytest.approx(row_count / 2000, abs=0.04), expected_status)


def test_categorical_predictors_are_inconclusive():
    results = validate(CATEGORICAL_SPEC, DEV, VALIDATION)
    for check_id in ("overlap", "duplicate_rows"):
        check = get_check(results, check_id, "val")
        assert check.status == "info"
        assert "cannot tell" in check.reason
    assert results.record.samples["dev"].row_reuse.sketch is None


def test_categorical_overlap_is_matched_on_id_and_content():
    results = validate(ID_SPEC | CATEGORICAL_SPEC, DEV, oot=pd.concat([DEV[:200], VALIDATION[200:]]))
    assert get_value_and_status(results, "overlap") == (0.1, "red")


@pytest.mark.parametrize("spec", [SPEC, ID_SPEC, ID_SPEC | CATEGORICAL_SPEC])
def test_accounts_with_new_outcomes_do_not_overlap(spec):
    results = validate(spec, DEV, oot=DEV.assign(bad=VALIDATION.bad))
    assert get_check(results, "overlap").status == "info"


@pytest.mark.parametrize("spec", [SPEC, ID_SPEC, DATED_ID_SPEC])
def test_copies_add_no_evidence(spec):
    once = VALIDATION[:150]
    results = validate(spec, DEV, oot={"once": once, "five": pd.concat([once] * 5)}, as_of=AS_OF)
    assert get_value_and_status(results, "duplicate_rows", "five") == (0.8, "amber")
    expected, actual = results.record.samples["once"], results.record.samples["five"]
    assert (actual.rows_used, actual.events) == (5 * expected.rows_used, 5 * expected.events)
    for name in ("effective_minority_count", "auc_std_error", "ks_std_error", "psi_interval"):
        assert getattr(actual, name) == pytest.approx(getattr(expected, name))
    assert actual.observed_expected.interval == pytest.approx(expected.observed_expected.interval)
    assert actual.hosmer_lemeshow.p_value == pytest.approx(expected.hosmer_lemeshow.p_value)


@pytest.mark.parametrize("spec", [SPEC, DATED_ID_SPEC])
def test_copies_do_not_shrink_coefficient_errors(spec):
    fits = [validate(spec, dev, as_of=AS_OF).record.model for dev in (DEV, pd.concat([DEV] * 4))]
    expected, actual = ([coefficient.std_error for coefficient in fit.coefficients] for fit in fits)
    assert actual == pytest.approx(expected, rel=0.1)  # a sandwich estimate against a model-based one
    assert fits[1].events_per_parameter == pytest.approx(fits[0].events_per_parameter)


@pytest.mark.parametrize("spec", [SPEC, ID_SPEC, DATED_ID_SPEC])
def test_partial_copies_are_counted(spec):
    results = validate(spec, DEV, pd.concat([VALIDATION, VALIDATION[:500]]), as_of=AS_OF)
    assert get_value_and_status(results, "duplicate_rows", "val") == (0.2, "amber")
    assert results.record.recommendation.cause == "duplicate_rows"
    assert results.status != "green"
    # Kish's effective size, with a weight of 2 for each copied event.
    weights = np.where(VALIDATION.index < 500, 2, 1)[VALIDATION.bad == 1]
    assert results.record.samples["val"].effective_minority_count == pytest.approx(
        weights.sum() ** 2 / (weights @ weights)
    )


def test_copied_events_are_measured_as_share_of_events():
    events = VALIDATION[VALIDATION.bad == 1]
    results = validate(DATED_ID_SPEC, DEV, pd.concat([VALIDATION, events[:15]]), as_of=AS_OF)
    assert get_value_and_status(results, "duplicate_rows", "val") == (15 / (len(events) + 15), "amber")


def test_review_discounts_copies_of_one_cohort():
    extract = pd.concat([VALIDATION, VALIDATION, make_loan_frame(2000, 2).assign(day="2025-03-31")])
    results = review(validate(DATED_ID_SPEC, DEV, as_of="2024-12-31"), extract, as_of=AS_OF)
    earlier, later = results.record.samples.values()
    assert (earlier.row_reuse.copy_count, later.row_reuse.copy_count) == (0, 2000)
    assert later.effective_minority_count == pytest.approx(VALIDATION.bad.sum())


@pytest.mark.parametrize("spec", [SPEC, ID_SPEC, DATED_ID_SPEC])
def test_panel_rows_are_not_copies(spec):
    rng = np.random.default_rng(0)
    days = ["2024-09-30", "2024-12-31", "2025-03-31", "2025-06-30"]
    panel = pd.concat([VALIDATION.assign(day=day, bad=rng.permutation(VALIDATION.bad)) for day in days])
    assert get_check(validate(spec, DEV, oot=panel, as_of=AS_OF), "duplicate_rows", "oot").status in ("green", "info")


def test_frequency_weights_are_not_copies():
    results = validate(SPEC | {"weight": {"column": "n", "kind": "frequency"}}, DEV.assign(n=2), holdout=0.5)
    assert "duplicate_rows" not in set(results.checks.id)
    assert not get_check(results, "overlap").is_breach


@pytest.mark.parametrize("dtype", [str, float])
def test_rounded_ids_are_named_and_not_clustered(dtype):
    rounded = DEV.assign(id=[f"4.0001{index % 4}E+15" for index in DEV.index]).astype({"id": dtype})
    results = validate(ID_SPEC, rounded, holdout=0.3)
    check = get_check(results, "repeated_ids", "dev")
    assert (check.value, check.status) == (1, "amber")
    assert "spreadsheet" in check.detail
    assert "E+15" in check.summary
    assert results.record.model.covariance_type == "model"
    assert results.record.samples["val"].rows_used == 600


def test_stored_sketch_reveals_no_outcome():
    samples = validate(SPEC, DEV, oot={"true": VALIDATION, "flipped": VALIDATION.assign(bad=1 - VALIDATION.bad)})
    true, flipped = (samples.record.samples[name].row_reuse.sketch for name in ("true", "flipped"))
    assert true is not None
    assert true == flipped


def test_seen_share_adds_earlier_sketches():
    samples = {
        "first": VALIDATION[:1000],
        "second": VALIDATION[1000:],
        "whole": VALIDATION,
        "less_one": VALIDATION[1:],
    }
    reuse = {name: sample.row_reuse for name, sample in validate(SPEC, DEV, oot=samples).record.samples.items()}
    whole = reuse["whole"]
    assert whole.compute_seen_share([reuse["dev"]]) == 0
    assert whole.compute_seen_share([reuse["first"], reuse["first"]]) == pytest.approx(0.5, abs=0.1)
    assert whole.compute_seen_share([reuse["first"], reuse["second"]]) == pytest.approx(1, abs=0.01)
    assert reuse["less_one"].compute_seen_share([reuse["dev"], whole]) == 1
    assert np.isnan(whole.compute_seen_share([type(whole)()]))
    merged = reuse["first"].merge_part(reuse["second"])
    assert merged.replace_fields(sketch=whole.sketch) == whole
    assert reuse["less_one"].compute_seen_share([merged]) == 1
    assert len(whole.model_dump_json()) < 2000
