"""An amber within noise is on watch, and raises a finding only when it recurs on other data."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import SCORE_COLUMN_SPEC, get_check
from helpers.status_cases import CATALOG, get_policy
from scipy.special import expit

import govreport
from govreport.checks.definition import Measurement
from govreport.checks.status import assign_status
from govreport.checks.watch import end_recurring_watches

FINDING_ID = "F-observed-expected"


def make_check(value=1.15, check_id="observed_expected", policy="standard", **fields):
    fields = {"sample": "2025Q2", "interval": (value - 0.3, value + 0.3)} | fields
    return assign_status(Measurement(id=check_id, value=value, **fields), CATALOG[check_id], get_policy(policy))


def make_frame(ratio, seed, opened):
    """Return rows with about 250 expected events, and `ratio` times as many observed, evenly spread over the scores."""
    probabilities = np.sort(expit(np.random.default_rng(seed).normal(-2.6, 1.2, 2400)))
    outcomes = np.diff(np.floor(np.minimum(ratio * probabilities, 1).cumsum()), prepend=0)
    return pd.DataFrame({"pd": probabilities, "bad": outcomes.astype(int), "opened": opened})


@cache
def run_first_review(is_dated):
    spec = SCORE_COLUMN_SPEC | ({"date": "opened"} if is_dated else {})
    validation = govreport.validate(spec, make_frame(1, 0, "2024-11-15"), as_of="2024-12-31")
    return govreport.review(validation, make_frame(1.13, 1, "2025-02-15"), as_of="2025-03-31")


def list_finding_ids(results):
    return [finding.id for finding in results.record.findings]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        pytest.param({}, True, id="within noise"),
        pytest.param({"interval": (1.11, 1.19)}, False, id="significant"),
        pytest.param({"value": 1.3}, False, id="past the red limit"),
        pytest.param({"policy": "no_evidence"}, False, id="literal rules"),
        pytest.param({"check_id": "overlap", "value": 0.01}, False, id="validity check"),
        pytest.param({"check_id": "rank_order", "value": 0.01}, True, id="p at MIN_NOISE_P"),
        pytest.param({"check_id": "hosmer_lemeshow", "value": 0.002, "misfit": 1}, False, id="small p"),
        pytest.param(
            {"check_id": "hosmer_lemeshow", "value": 0.002, "misfit": 1, "p_value": 0.02}, True, id="large adjusted p"
        ),
    ],
)
def test_amber_is_on_watch_only_within_noise_and_short_of_red(fields, expected):
    if fields.get("check_id") in ("rank_order", "hosmer_lemeshow"):
        fields = fields | {"interval": (np.nan, np.nan)}
    check = make_check(**fields)
    assert (check.status, check.is_on_watch) == ("amber", expected)


@pytest.mark.parametrize(
    ("previous_fields", "is_dated", "expected"),
    [
        pytest.param({"sample": "2025Q1", "value": 1.12}, True, False, id="earlier cohort"),
        pytest.param({"sample": "2025Q1", "value": 0.88}, True, True, id="opposite direction"),
        pytest.param({"sample": "2025Q1", "value": 1.05}, True, True, id="no earlier breach"),
        pytest.param({"sample": "2025Q1", "value": 1.12, "subject": "web"}, True, True, id="other subject"),
        pytest.param({"value": 1.12}, True, True, id="restated cohort"),
        pytest.param({"value": 1.12}, False, False, id="undated sample of the same name"),
        pytest.param({"sample": "resent"}, False, True, id="same data under another name"),
    ],
)
def test_watch_ends_on_a_breach_in_other_data(previous_fields, is_dated, expected):
    previous_checks = [make_check(**previous_fields)]
    [check] = end_recurring_watches([make_check()], previous_checks, get_policy("standard"), is_dated=is_dated)
    assert check.is_on_watch == expected


def test_ended_watch_does_not_restart_on_the_same_data():
    previous_checks = [make_check().replace_fields(is_on_watch=False)]
    [check] = end_recurring_watches([make_check()], previous_checks, get_policy("standard"))
    assert not check.is_on_watch


def test_two_samples_of_one_run_confirm_each_other():
    checks = end_recurring_watches([make_check(1.12, sample="val"), make_check()], [], get_policy("standard"))
    assert [check.is_on_watch for check in checks] == [False, False]


@pytest.mark.parametrize("is_dated", [True, False])
def test_check_on_watch_keeps_the_model_and_raises_no_finding(is_dated):
    results = run_first_review(is_dated)
    assert get_check(results, "observed_expected").is_on_watch
    assert (results.record.status, results.record.recommendation.action) == ("amber", "keep")
    assert FINDING_ID not in list_finding_ids(results)


@pytest.mark.parametrize("is_dated", [True, False])
def test_recurrence_raises_a_finding(is_dated):
    results = govreport.review(run_first_review(is_dated), make_frame(1.15, 2, "2025-05-15"), as_of="2025-06-30")
    check = get_check(results, "observed_expected")
    assert (check.within_noise, check.is_on_watch) == (True, False)
    assert results.record.recommendation.action == "investigate"
    assert FINDING_ID in list_finding_ids(results)
