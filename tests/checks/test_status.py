"""Status assignment. The thresholds are copied from the documented method, not read from the policy files."""

import math

import pytest
from helpers.reviews import make_baseline
from scipy import stats

from govreport.checks.definition import Measurement
from govreport.checks.overall_status import compute_overall_status, get_deciding_check
from govreport.checks.policy_loader import load_policy
from govreport.checks.registry import CheckRegistry
from govreport.checks.status import assign_status, assign_statuses

CATALOG = CheckRegistry().catalog
STANDARD_POLICY = load_policy("standard")
GREEN = "green"
AMBER = "amber"
RED = "red"
NOT_ASSESSED = "not_assessed"
INFO = "info"
EPSILON = 1e-9

# A check id, a threshold, and the statuses at threshold - EPSILON, at the threshold and at threshold + EPSILON.
COMMON_THRESHOLDS = [
    ("significance", 0.05, GREEN, AMBER, AMBER),
    ("sign", 0, AMBER, GREEN, GREEN),
    ("collinearity", 5, GREEN, GREEN, AMBER), ("collinearity", 10, AMBER, AMBER, RED),
    ("information_value", 0.02, AMBER, GREEN, GREEN), ("information_value", 0.5, GREEN, GREEN, AMBER),
    ("excluded_rows", 0.05, GREEN, GREEN, AMBER), ("excluded_rows", 0.2, AMBER, AMBER, RED),
    ("overlap", 0, GREEN, GREEN, AMBER), ("overlap", 0.05, AMBER, AMBER, RED),
    ("implementation", 0, GREEN, GREEN, RED),
    ("psi", 0.1, GREEN, AMBER, AMBER), ("psi", 0.25, AMBER, AMBER, RED),
    ("csi", 0.1, GREEN, AMBER, AMBER), ("csi", 0.25, AMBER, AMBER, RED),
]  # fmt: skip
STANDARD_THRESHOLDS = [
    ("global_null", 0.05, GREEN, AMBER, AMBER),
    ("auc", 0.7, AMBER, GREEN, GREEN), ("auc", 0.6, RED, AMBER, AMBER),
    ("ks", 0.3, AMBER, GREEN, GREEN), ("ks", 0.2, RED, AMBER, AMBER),
    ("ks_drop", 0.1, GREEN, GREEN, AMBER), ("ks_drop", 0.2, AMBER, AMBER, RED), ("ks_drop", -0.2, GREEN, GREEN, GREEN),
    ("gini_drop", 0.1, GREEN, GREEN, AMBER), ("gini_drop", 0.2, AMBER, AMBER, RED),
    ("gini_drop", -0.2, GREEN, GREEN, GREEN),
    ("rank_order", 0.05, AMBER, GREEN, GREEN), ("rank_order", 0.01, RED, AMBER, AMBER),
    ("observed_expected", 1.1, GREEN, GREEN, AMBER), ("observed_expected", 1.25, AMBER, AMBER, RED),
    ("observed_expected", 1 / 1.1, AMBER, GREEN, GREEN), ("observed_expected", 0.8, RED, AMBER, AMBER),
    ("calibration_slope", 1.2, GREEN, GREEN, AMBER), ("calibration_slope", 1.4, AMBER, AMBER, RED),
    ("calibration_slope", 0.8, AMBER, GREEN, GREEN), ("calibration_slope", 0.6, RED, AMBER, AMBER),
]  # fmt: skip
CLASSIC_THRESHOLDS = [
    ("global_null", 0.05, GREEN, RED, RED),
    ("auc", 0.5, RED, RED, GREEN), ("auc", 0.7, GREEN, GREEN, GREEN),
    ("ks_drop", 0.1, GREEN, GREEN, RED), ("ks_drop", -0.1, RED, GREEN, GREEN),
    ("hosmer_lemeshow", 0.05, RED, GREEN, GREEN),
    ("ks", 0.2, INFO, INFO, INFO), ("observed_expected", 1.25, INFO, INFO, INFO),
]  # fmt: skip


def assign_check_status(check_id, value, policy="standard", **fields):
    """Return the result for `value` under `policy`, a name or a mapping. The default `interval` has zero width."""
    fields.setdefault("interval", (value, value))
    return assign_status(Measurement(id=check_id, value=value, **fields), CATALOG[check_id], load_policy(policy))


def assign_check_statuses(values_by_id):
    return [assign_check_status(check_id, value) for check_id, value in values_by_id.items()]


@pytest.mark.parametrize(
    ("policy", "case"),
    [("standard", case) for case in COMMON_THRESHOLDS + STANDARD_THRESHOLDS]
    + [("classic", case) for case in COMMON_THRESHOLDS + CLASSIC_THRESHOLDS],
    ids=str,
)
def test_status_at_each_threshold(policy, case):
    check_id, threshold, *expected = case
    assert [
        assign_check_status(check_id, threshold + offset, policy).status for offset in (-EPSILON, 0, EPSILON)
    ] == expected


def test_rounding_error_does_not_change_status():
    assert assign_check_status("ks_drop", 1 - 0.36 / 0.4).status == GREEN  # 0.10000000000000009
    assert assign_check_status("psi", 0.3 - 0.2).status == AMBER  # 0.09999999999999998


def test_value_near_threshold_is_formatted_with_extra_digits():
    assert assign_check_status("auc", 0.69996).reason.startswith("The AUC is 0.69996, below the amber")


@pytest.mark.parametrize(
    ("p_value", "misfit", "expected"),
    [
        (0.05, 1, GREEN),
        (1e-9, 0.1, GREEN),
        (0.049, 0.101, AMBER),
        (0.001, 1, AMBER),
        (1e-9, 0.25, AMBER),
        (0.0009, 0.251, RED),
    ],
)
def test_hosmer_lemeshow_requires_p_value_and_misfit(p_value, misfit, expected):
    assert assign_check_status("hosmer_lemeshow", p_value, misfit=misfit).status == expected


@pytest.mark.parametrize(
    ("value", "p_value", "expected"), [(-1, 0.049, RED), (-1, 0.05, AMBER), (-1, math.nan, AMBER), (1, 0, GREEN)]
)
def test_wrong_sign_is_red_only_if_significant(value, p_value, expected):
    assert assign_check_status("sign", value, p_value=p_value).status == expected


@pytest.mark.parametrize(
    ("policy", "reversals", "expected"), [("classic", 0, GREEN), ("classic", 1, RED), ("standard", 3, GREEN)]
)
def test_insignificant_reversal_is_red_only_under_classic_policy(policy, reversals, expected):
    assert assign_check_status("rank_order", 0.9, policy, reversals=reversals).status == expected


@pytest.mark.parametrize(
    ("check_id", "value", "interval", "expected", "within_noise"),
    [
        ("auc", 0.55, (0.41, 0.699), RED, False),
        ("auc", 0.55, (0.40, 0.70), AMBER, True),
        ("auc", 0.65, (0.61, 0.69), AMBER, False),
        ("auc", 0.65, (0.55, 0.75), AMBER, True),
        ("auc", 0.71, (0.50, 0.92), GREEN, False),
        ("auc", 0.49, (0.10, 0.88), RED, False),  # an inverted score needs no evidence
        ("auc", 0.55, (math.nan, math.nan), AMBER, True),
        ("psi", 0.30, (0.10, 0.50), RED, False),
        ("psi", 0.30, (0.099, 0.50), AMBER, True),
        ("observed_expected", 1.5, (1.11, 2.0), RED, False),
        ("observed_expected", 0.5, (0.28, 0.90), RED, False),
        ("observed_expected", 1.5, (0.5, 4.5), AMBER, True),  # both bounds are past a limit, but not the same one
        ("excluded_rows", 0.21, (math.nan, math.nan), RED, False),
    ],
)
def test_red_requires_whole_interval_past_amber(check_id, value, interval, expected, within_noise):
    check = assign_check_status(check_id, value, interval=interval)
    assert (check.status, check.within_noise) == (expected, within_noise)
    assert (", but " in check.reason) == within_noise


def test_classic_policy_ignores_interval():
    assert assign_check_status("psi", 0.3, "classic", interval=(0, 1)).status == RED


def test_red_limit_stricter_than_amber_is_reachable():
    policy = {"checks": {"auc": {"red": {"below": 0.8}}}}
    assert assign_check_status("auc", 0.75, policy, interval=(0.74, 0.76)).status == RED


@pytest.mark.parametrize(
    ("value", "event_count", "expected"),
    [(0.8, 20, GREEN), (0.8, 19, NOT_ASSESSED), (0.65, 19, AMBER), (0.55, 19, RED)],
)
def test_low_event_count_replaces_only_green(value, event_count, expected):
    assert assign_check_status("auc", value, effective_minority_count=event_count).status == expected


@pytest.mark.parametrize("policy", ["standard", "classic"])
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_undefined_value_is_not_assessed(policy, value):
    assert {assign_check_status(check_id, value, policy).status for check_id in CATALOG} == {NOT_ASSESSED}


@pytest.mark.parametrize(
    ("values", "is_validated", "expected"),
    [
        ({"auc": 0.8}, True, GREEN),
        ({"auc": 0.8}, False, NOT_ASSESSED),
        ({"auc": 0.65}, False, AMBER),
        ({"auc": 0.65, "psi": 0.3}, True, RED),
        ({"auc": 0.8, "csi": 0.2}, True, GREEN),
        ({"auc": 0.8, "csi": 9}, True, AMBER),
        ({"auc": 0.8, "csi": math.nan}, True, GREEN),
        ({"auc": 0.8, "psi": math.nan}, True, NOT_ASSESSED),
        ({"auc": 0.65, "psi": math.nan}, True, AMBER),
        ({"csi": 0.01}, True, NOT_ASSESSED),
        ({}, True, NOT_ASSESSED),
    ],
)
def test_overall_status_is_worst_effective_status(values, is_validated, expected):
    assert compute_overall_status(assign_check_statuses(values), is_validated=is_validated) == expected


def make_segment_measurements(*z_scores, sample="val"):
    """Return one segment per z-score, with an AUC of 0.55 that is z standard errors below the amber limit of 0.70."""
    margins = [stats.norm.isf(0.025) * 0.15 / z_score for z_score in z_scores]
    return [
        Measurement(
            id="auc",
            sample=sample,
            subject=str(index),
            is_segment=True,
            value=0.55,
            interval=(0.55 - margin, 0.55 + margin),
        )
        for index, margin in enumerate(margins)
    ]


# Holm (1979): the two-sided critical z for 1, 2 and 3 remaining tests is 1.960, 2.241 and 2.394.
@pytest.mark.parametrize(
    ("z_scores", "expected"),
    [
        ([2.0], [RED]),
        ([2.0, 2.0], [AMBER, AMBER]),
        ([2.0, 2.25], [RED, RED]),
        ([2.0, 2.3, 2.39], [AMBER, AMBER, AMBER]),
        ([2.0, 2.3, 2.4], [RED, RED, RED]),
        ([2.0, 2.2, 2.4], [AMBER, AMBER, RED]),
    ],
)
def test_segment_intervals_follow_holm(z_scores, expected):
    checks = assign_statuses(make_segment_measurements(*z_scores), CATALOG, STANDARD_POLICY)
    assert [check.status for check in checks] == expected
    assert [check.interval[1] < 0.7 for check in checks] == [status == RED for status in expected]
    assert {check.role for check in checks} == {"supporting"}


def test_holm_family_is_per_sample_and_excludes_undefined_segments():
    empty = Measurement(id="auc", sample="val", subject="empty", is_segment=True)
    checks = assign_statuses(
        [*make_segment_measurements(2.0), empty, *make_segment_measurements(2.0, sample="oot")],
        CATALOG,
        STANDARD_POLICY,
    )
    assert [check.status for check in checks] == [RED, NOT_ASSESSED, RED]


def test_ratio_interval_is_widened_on_log_scale():
    measurement = Measurement(id="observed_expected", sample="val", is_segment=True, value=1, interval=(0.5, 2))
    factor = 2 ** (stats.norm.isf(0.0125) / stats.norm.isf(0.025))
    check, _ = assign_statuses([measurement, measurement], CATALOG, STANDARD_POLICY)
    assert check.interval == pytest.approx((1 / factor, factor))


@pytest.mark.parametrize(("interval", "expected"), [((0.1, 0.8), AMBER), ((0.4, 0.5), RED)])
def test_always_red_is_suspended_for_segment(interval, expected):
    assert assign_check_status("auc", 0.45, interval=interval, is_segment=True).status == expected


@pytest.mark.parametrize(("value", "expected"), [(0.45, RED), (0.35, NOT_ASSESSED)])
def test_always_red_is_suspended_for_few_events_only_past_red_limit(value, expected):
    policy = {"checks": {"auc": {"red": {"below": 0.4}}}}
    assert assign_check_status("auc", value, policy, interval=(0.1, 0.9), effective_minority_count=5).status == expected


def test_limit_without_bound_requires_no_interval():
    policy = {"checks": {"challenger": {"amber": {"p_below": 0.05}}}}
    check = assign_check_status("challenger", 0.01, policy, interval=(-0.1, 0.1), p_value=0.01)
    assert (check.status, check.within_noise) == (AMBER, False)


def test_half_defined_interval_is_insufficient_for_red():
    assert assign_check_status("psi", 0.3, interval=(math.nan, 0.5)).status == AMBER


@pytest.mark.parametrize(
    ("check_id", "value", "fields", "reason"),
    [
        ("collinearity", 2, {}, "The variance inflation factor is 2.00, within the thresholds."),
        ("convergence", 1, {}, "The check passes."),
        ("gini_drop", 0.15, {}, "is 15.0%, above the amber threshold of 10%."),
        ("auc", 0.65, {}, "The AUC is 0.650, below the amber threshold of 0.70."),
        (
            "hosmer_lemeshow",
            0.002,
            {"misfit": 0.2},
            "p-value is 0.0020, below the amber threshold of 0.05.",
        ),
    ],
)
def test_reason_states_value_and_limit(check_id, value, fields, reason):
    assert assign_check_status(check_id, value, **fields).reason.replace("\N{NO-BREAK SPACE}", " ").endswith(reason)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"psi": 0.3, "csi": 0.01}, RED),
        ({"psi": 0.01, "csi": 0.3}, AMBER),
        ({"csi": 0.2}, NOT_ASSESSED),
        ({"auc": 0.8}, NOT_ASSESSED),
    ],
)
def test_topic_status_is_that_of_its_worst_check(values, expected):
    run = make_baseline().record.replace_fields(checks=assign_check_statuses(values))
    assert run.get_topic_status("stability") == expected


def test_deciding_check_tie_prefers_primary_then_significant():
    primary = assign_check_status("psi", 0.15)
    assert get_deciding_check([assign_check_status("csi", 0.3), primary], CATALOG, "stability") is primary
    significant = assign_check_status("ks", 0.25)
    within_noise = assign_check_status("auc", 0.65, interval=(0.5, 0.8))
    assert get_deciding_check([within_noise, significant], CATALOG, "discrimination") is significant
