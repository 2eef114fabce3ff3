"""Bringing the policy of an earlier release's run up to the current built-in rules."""

from govreport.checks.policy_loader import load_policy
from govreport.config.policy import Policy, Rule

# The built-in rules of status rules version 1 that have changed since.
_VERSION_1_RULES = {
    "global_null": {"role": "primary", "red": {"at_least": 0.05}},
    "grade_calibration": {"role": "supporting", "amber": {"below": 0.05}, "red": {"below": 0.01}},
    "grade_order": {"role": "supporting", "amber": {"below": 0.05}, "red": {"below": 0.01}},
    "hosmer_lemeshow": {
        "role": "primary",
        "amber": {"below": 0.05, "misfit_above": 0.10},
        "red": {"below": 0.001, "misfit_above": 0.25},
    },
}


def upgrade_policy(policy: Policy, status_rules_version: int) -> Policy:
    """Add the rules of new checks, and update the rules that `policy` only inherited. A bank's own rules stay."""
    base = load_policy("classic" if "classic" in (policy.name, policy.extends) else "standard")
    replaced_rules = _VERSION_1_RULES if status_rules_version == 1 else {}
    own_rules = {
        check_id: rule
        for check_id, rule in policy.checks.items()
        if check_id not in replaced_rules or rule != Rule.model_validate(replaced_rules[check_id])
    }
    return policy.replace_fields(checks=base.checks | own_rules)
