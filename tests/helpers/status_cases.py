"""Boundary cases of the status rules, for both the Python implementation and the workbook's formulas.

Limits and expected statuses are typed from docs/policy.md, not computed or read from the policy files. That page does
not give the floating-point tolerances: values and bounds are compared at 12 decimals, and counts within 1e-9.
"""

from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

from govreport.base_record import NAN, Status
from govreport.checks.definition import INFINITE_VALUE, Measurement
from govreport.checks.policy_loader import load_policy
from govreport.checks.registry import CheckRegistry
from govreport.checks.status import assign_status
from govreport.checks.validity import invalidate_check
from govreport.results.escalation import escalate_checks

CATALOG = CheckRegistry().catalog
POLICY_SOURCES = {
    "standard": "standard",
    "classic": "classic",
    "no_evidence": {"red_needs_evidence": False},
    "min_events_30": {"min_events": 30},
    "escalating": {"escalate_after": 3},
    "long_bounds": {"checks": {"psi": {"amber": {"at_least": 1 / 3}, "red": {"above": 2 / 3}}}},
    "factor_and_bound": {"checks": {"observed_expected": {"amber": {"factor": 1.1, "above": 1.2}}}},
    "no_red_limit": {"checks": {"auc": {"red": None}}},
}
STEP = 1e-11  # survives rounding to 12 decimals
ROUNDING_ERROR = 1e-13  # does not


@cache
def get_policy(policy_name):
    return load_policy(POLICY_SOURCES[policy_name])


@dataclass(frozen=True)
class StatusCase:
    check_id: str
    fields: dict[str, object]  # of the Measurement
    policy_name: str
    expected: Status
    previous_streak: int  # the number of consecutive earlier reviews that found a breach
    invalidated_by: str  # the id of a breached validity check, if any

    def __str__(self):
        fields = ",".join(f"{name}={value}" for name, value in self.fields.items())
        return f"{self.policy_name}-{self.check_id}-{fields}-streak={self.previous_streak}-{self.invalidated_by}"

    def compute_check_result(self):
        """Assign the status, then escalate it as a review does."""
        policy = get_policy(self.policy_name)
        measurement = Measurement(id=self.check_id, sample="current", **self.fields)
        check = assign_status(measurement, CATALOG[self.check_id], policy)
        if self.invalidated_by:
            check = invalidate_check(check, CATALOG[self.invalidated_by])
        if not self.previous_streak:
            return check
        previous_check = check.replace_fields(sample="previous", computed_status="amber", streak=self.previous_streak)
        previous_run = SimpleNamespace(checks=[previous_check], spec=SimpleNamespace(date="opened"))
        [check] = escalate_checks([check], previous_run, policy)
        return check


def make_case(check_id, value, expected, *, policy="standard", previous_streak=0, invalidated_by="", **fields):
    return StatusCase(check_id, {"value": value, **fields}, policy, expected, previous_streak, invalidated_by)


def make_boundary_cases(check_id, bound, below, at, above, **options):
    """Return cases that expect `at` on `bound` and within rounding error of it, and `below` and `above` beyond that."""
    expected_by_offset = {-STEP: below, -ROUNDING_ERROR: at, 0: at, ROUNDING_ERROR: at, STEP: above}
    return [make_case(check_id, bound + offset, expected, **options) for offset, expected in expected_by_offset.items()]


_BOUND_CASES = [
    *make_boundary_cases("ks", 0.30, "amber", "green", "green"),  # below
    *make_boundary_cases("ks", 0.20, "red", "amber", "amber"),
    *make_boundary_cases("auc", 0.5, "red", "red", "green", policy="classic"),  # at_most
    *make_boundary_cases("psi", 0.10, "green", "amber", "amber"),  # at_least
    *make_boundary_cases("psi", 0.25, "amber", "amber", "red"),  # above
    *make_boundary_cases("observed_expected", 1.10, "green", "green", "amber"),  # factor
    *make_boundary_cases("observed_expected", 1.25, "amber", "amber", "red"),
    *make_boundary_cases("observed_expected", 1 / 1.10, "amber", "green", "green"),
    *make_boundary_cases("observed_expected", 1 / 1.25, "red", "amber", "amber"),
    *make_boundary_cases("calibration_slope", 0.8, "amber", "green", "green"),  # a bound on each side
    *make_boundary_cases("calibration_slope", 1.4, "amber", "amber", "red"),
    *make_boundary_cases("significance", 0.05, "green", "amber", "amber"),  # no red limit
    *make_boundary_cases("global_null", 0.05, "green", "red", "red", policy="classic"),  # no amber limit
    make_case("collinearity", INFINITE_VALUE, "red"),
    make_case("observed_expected", 1.15, "amber", policy="factor_and_bound"),
]

_ROUNDING_CASES = [
    # The bound is rounded as well as the value.
    *make_boundary_cases("psi", 1 / 3, "green", "amber", "amber", policy="long_bounds"),
    *make_boundary_cases("psi", 2 / 3, "amber", "amber", "red", policy="long_bounds"),
    make_case("psi", 0.25 + 1e-12, "red"),
    # A nonzero value is never rounded to 0.
    make_case("overlap", 0, "green"),
    make_case("overlap", 1e-15, "amber"),
    make_case("sign", 0, "green"),
    make_case("sign", -1e-15, "amber"),
]

_CONDITION_CASES = [
    make_case("sign", -1, "red", p_value=0.049),
    make_case("sign", -1, "amber", p_value=0.05),
    make_case("sign", -1, "amber", p_value=NAN),
    make_case("sign", 1, "green", p_value=0.001),
    make_case("challenger", 0.03, "amber", p_value=0.049),
    make_case("challenger", 0.03, "green", p_value=0.05),
    make_case("challenger", 0.02, "green", p_value=0.001),
    make_case("hosmer_lemeshow", 0.0009, "red", misfit=0.26),
    make_case("hosmer_lemeshow", 0.0009, "amber", misfit=0.25),
    make_case("hosmer_lemeshow", 0.001, "amber", misfit=0.26),
    make_case("hosmer_lemeshow", 0.0009, "green", misfit=0.10),
    make_case("hosmer_lemeshow", 0.0009, "green", misfit=NAN),
    make_case("hosmer_lemeshow", 0.05, "green", misfit=0.26),
    make_case("hosmer_lemeshow", 0.0009, "red", misfit=0.26, p_value=0.0009),
    make_case("hosmer_lemeshow", 0.0009, "amber", misfit=0.26, p_value=0.001),
    make_case("hosmer_lemeshow", 0.0009, "green", misfit=0.26, p_value=0.05),
    make_case("hosmer_lemeshow", 0.05, "green", misfit=0.26, p_value=0.0009),
    make_case("hosmer_lemeshow", 0.049, "red", p_value=0.5, policy="classic"),
    make_case("grade_calibration", 0.001, "red", p_value=0.009),
    make_case("grade_calibration", 0.001, "amber", p_value=0.01),
    make_case("grade_calibration", 0.001, "green", p_value=0.05),
    make_case("grade_calibration", 0.001, "red", p_value=0.05, policy="classic"),
    make_case("global_null", 0.05, "red", p_value=0.05),  # p_at_least
    make_case("global_null", 0.05, "amber", p_value=0.049),
    make_case("global_null", 0.05, "amber", p_value=NAN),
    make_case("rank_order", 0.9, "red", reversals=1, policy="classic"),
    make_case("rank_order", 0.001, "green", reversals=0, policy="classic"),
]

_INTERVAL_CASES = [
    make_case("observed_expected", 1.30, "amber", interval=(1.05, 1.61)),
    make_case("observed_expected", 1.30, "red", interval=(1.18, 1.43)),
    make_case("observed_expected", 1.30, "amber", interval=(1.10, 1.54)),
    make_case("observed_expected", 1.30, "amber", interval=(1.10 + ROUNDING_ERROR, 1.54)),
    make_case("observed_expected", 1.30, "red", interval=(1.10 + STEP, 1.54)),
    make_case("observed_expected", 1.30, "amber", interval=(0.7, 2.4)),  # the ends are past opposite bounds
    make_case("observed_expected", 0.70, "red", interval=(0.55, 0.90)),
    make_case("observed_expected", 1.20, "amber", interval=(1.15, 1.25)),
    make_case("observed_expected", 1.05, "green", interval=(0.7, 1.6)),
    make_case("psi", 0.30, "red", interval=(0.10, 0.50)),
    make_case("auc", 0.55, "amber", interval=(0.40, 0.70)),
    make_case("auc", 0.55, "red", interval=(0.41, 0.69)),
    make_case("unit_change", 10, "red", interval=(9, 11)),  # with no amber limit, the red one applies
    make_case("unit_change", 10, "amber", interval=(7, 14)),
    # Without an interval the value decides, unless the check has `requires_interval`.
    make_case("ks", 0.15, "red"),
    make_case("auc", 0.55, "amber"),
    make_case("gini_drop", 0.30, "amber"),
]

_NO_EVIDENCE_CASES = [
    make_case("observed_expected", 1.30, "red", interval=(1.05, 1.61), policy="no_evidence"),
    make_case("observed_expected", 1.25, "amber", interval=(1.18, 1.32), policy="no_evidence"),
    make_case("auc", 0.55, "red", policy="no_evidence"),
    make_case("auc", 0.461, "red", interval=(0, 0.93), effective_minority_count=3, policy="no_evidence"),
    make_case("ks_drop", -0.15, "red", interval=(-0.5, 0.2), policy="classic"),
]

_FEW_EVENTS_CASES = [
    make_case("ks", 0.5, "green", effective_minority_count=20),
    make_case("ks", 0.5, "green", effective_minority_count=20 - 1e-10),
    make_case("ks", 0.5, "not_assessed", effective_minority_count=20 - 3e-9),
    make_case("ks", 0.5, "not_assessed", effective_minority_count=19),
    make_case("ks", 0.5, "not_assessed", effective_minority_count=0),
    make_case("ks", 0.25, "amber", effective_minority_count=19),
    make_case("ks", 0.15, "red", effective_minority_count=19),
    # A breach that is within noise is not assessed, unless the policy requires no evidence.
    make_case("ks", 0.25, "not_assessed", interval=(0.1, 0.4), effective_minority_count=19),
    make_case("ks", 0.25, "amber", interval=(0.1, 0.4), effective_minority_count=20),
    make_case("ks", 0.25, "amber", interval=(0.21, 0.29), effective_minority_count=19),
    make_case("ks", 0.25, "amber", interval=(0.1, 0.4), effective_minority_count=19, policy="no_evidence"),
    make_case("observed_expected", 0, "not_assessed", interval=(0, 2.3), effective_minority_count=0),
    make_case("observed_expected", 0, "red", interval=(0, 0.2), effective_minority_count=0),
    make_case("rank_order", 0.01, "not_assessed", effective_minority_count=19),
    make_case("rank_order", 0.01, "amber", effective_minority_count=19, policy="no_evidence"),
    make_case("rank_order", 0.009, "red", effective_minority_count=19),
    make_case("hosmer_lemeshow", 0.002, "not_assessed", misfit=1, p_value=0.01, effective_minority_count=19),
    make_case("hosmer_lemeshow", 0.002, "amber", misfit=1, p_value=0.009, effective_minority_count=19),
    make_case("ks", 0.5, "not_assessed", effective_minority_count=29, policy="min_events_30"),
    make_case("ks", 0.5, "green", effective_minority_count=30, policy="min_events_30"),
]

_ALWAYS_RED_CASES = [
    *make_boundary_cases("auc", 0.5, "red", "amber", "amber", interval=(0.2, 0.8), effective_minority_count=20),
    make_case("auc", 0.461, "red"),
    # Too few events suspend it, and the interval decides.
    make_case("auc", 0.461, "not_assessed", interval=(0, 0.93), effective_minority_count=3),
    make_case("auc", 0.461, "not_assessed", interval=(0, 0.93), effective_minority_count=19),
    make_case("auc", 0.461, "not_assessed", interval=(0, 0.93), effective_minority_count=29, policy="min_events_30"),
    make_case("auc", 0.461, "not_assessed", effective_minority_count=3),
    make_case("auc", 0.461, "red", interval=(0.25, 0.67), effective_minority_count=3),
    # So does a segment.
    make_case("auc", 0.461, "amber", interval=(0, 0.93), effective_minority_count=500, is_segment=True),
    make_case("auc", 0.461, "not_assessed", interval=(0, 0.93), effective_minority_count=3, is_segment=True),
    make_case("auc", 0.461, "red", interval=(0.25, 0.67), effective_minority_count=500, is_segment=True),
    # Neither does if there is no red limit to apply in its place.
    make_case("auc", 0.461, "red", interval=(0, 0.93), effective_minority_count=3, policy="no_red_limit"),
    make_case("auc", 0.461, "red", interval=(0, 0.93), is_segment=True, policy="no_red_limit"),
]

_SEGMENT_CASES = [
    make_case("psi", 0.30, "red", is_segment=True),
    make_case("observed_expected", 1.30, "amber", interval=(1.05, 1.61), is_segment=True),
    make_case("auc", 0.80, "green", effective_minority_count=20, is_segment=True),
    make_case("auc", 0.80, "not_assessed", effective_minority_count=19, is_segment=True),
]

_ESCALATION_CASES = [
    make_case("psi", 0.15, "amber", policy="escalating"),
    make_case("psi", 0.15, "amber", policy="escalating", previous_streak=1),
    make_case("psi", 0.15, "red", policy="escalating", previous_streak=2),
    make_case("psi", 0.15, "red", policy="escalating", previous_streak=5),
    make_case("psi", 0.30, "red", interval=(0.05, 0.55), policy="escalating", previous_streak=2),
    make_case("psi", 0.05, "green", policy="escalating", previous_streak=5),
    make_case("ks", 0.5, "not_assessed", effective_minority_count=19, policy="escalating", previous_streak=5),
    make_case(
        "ks",
        0.25,
        "not_assessed",
        interval=(0.1, 0.4),
        effective_minority_count=19,
        policy="escalating",
        previous_streak=5,
    ),
    make_case("psi", 0.15, "amber", previous_streak=5),
]

_WITHHELD_GREEN_CASES = [
    make_case("rank_order", 1, "not_assessed", insufficient_evidence_reason="there is no trend"),
    make_case("rank_order", 0.02, "amber", insufficient_evidence_reason="there is no trend"),
    make_case("rank_order", 0.001, "red", insufficient_evidence_reason="there is no trend"),
    make_case("ks", 0.5, "not_assessed", invalidated_by="overlap"),
    make_case("ks", 0.25, "amber", invalidated_by="overlap"),
    make_case("ks", 0.15, "red", invalidated_by="overlap"),
]

_UNGRADED_CASES = [
    make_case("psi", NAN, "not_assessed"),
    make_case("ks", 0.1, "info", policy="classic"),
    make_case("observed_expected", 2, "info", not_applicable_reason="the model was fitted to this sample"),
]

STATUS_CASES = [
    *_BOUND_CASES,
    *_ROUNDING_CASES,
    *_CONDITION_CASES,
    *_INTERVAL_CASES,
    *_NO_EVIDENCE_CASES,
    *_FEW_EVENTS_CASES,
    *_ALWAYS_RED_CASES,
    *_SEGMENT_CASES,
    *_ESCALATION_CASES,
    *_WITHHELD_GREEN_CASES,
    *_UNGRADED_CASES,
]
