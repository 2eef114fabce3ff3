"""Loading a policy, and validating its rules against the checks' metadata."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import as_file, files
from pathlib import Path
from typing import get_args

from govreport.checks.definition import CheckMetadata, LimitCondition
from govreport.checks.registry import CheckRegistry
from govreport.config.policy import Limit, Policy, Rule
from govreport.config.yaml_loader import ConfigDocument, read_config_document
from govreport.errors import InputError, Parameter, suggest_closest_name

BUILTIN_POLICY_NAMES = ("standard", "classic")


def load_policy(source: str | Path | Mapping[str, object], registry: CheckRegistry | None = None) -> Policy:
    """Return a built-in policy by name, or a user's policy merged over the built-in one that it extends."""
    registry = registry or CheckRegistry()
    if isinstance(source, str) and source in BUILTIN_POLICY_NAMES:
        return add_default_rules(_load_builtin_policy(source), registry)
    if isinstance(source, str) and not Path(source).suffix and not Path(source).exists():
        cause, remedy = f"there is no policy {source!r}", "Give standard, classic or a YAML file."
        raise InputError(Parameter("policy"), cause, remedy, code="unknown_policy")

    document = read_config_document(source, "policy")
    extends = document.content.get("extends") if isinstance(document.content, dict) else None
    base = load_policy(extends if extends in BUILTIN_POLICY_NAMES else "standard", registry)
    policy = _merge_policy(document, base, "custom" if isinstance(source, Mapping) else Path(source).stem)
    default_policy = load_policy("standard", registry)
    for check_id, rule in policy.checks.items():
        if error := next(_find_rule_errors(registry.catalog[check_id], rule, default_policy.checks[check_id]), None):
            cause, remedy = error
            place = document.locate_key(("checks", check_id))
            raise InputError(place, f"checks.{check_id}: {cause}", remedy, code="invalid_rule")
    if policy.name.strip().lower() in BUILTIN_POLICY_NAMES:  # a report that says "standard" must mean those limits
        return policy.replace_fields(name=f"{policy.name} (own file)")
    return policy


def add_default_rules(policy: Policy, registry: CheckRegistry) -> Policy:
    """Return `policy` with the default rule of each user check that it has no rule for."""
    rules = dict(policy.checks)
    for definition in registry.definitions:
        if definition.id in rules or definition.default_rule is None:
            continue
        document = read_config_document(definition.default_rule, f"`default_rule` of {definition.id!r}")
        rule = rules[definition.id] = document.parse_as(Rule)
        if error := next(_find_rule_errors(definition.metadata, rule, rule), None):
            raise InputError(document.name, *error, code="invalid_rule")
    return policy.replace_fields(checks=rules)


@cache
def _load_builtin_policy(name: str) -> Policy:
    with as_file(files("govreport.config") / "policies" / f"{name}.yaml") as path:
        document = read_config_document(path, "policy")
    if name == "standard":
        return document.parse_as(Policy)
    return _merge_policy(document, _load_builtin_policy("standard"), name)


def _merge_policy(document: ConfigDocument, base: Policy, default_name: str) -> Policy:
    """Parse `document` over `base`. Each key of a check's rule replaces the inherited one."""
    if not isinstance(document.content, dict):
        return document.parse_as(Policy)  # raises the schema's error
    inherited = base.model_dump()
    content = inherited | {"name": default_name, "extends": base.name} | document.content
    if isinstance(rules := document.content.get("checks"), dict):
        merged_rules = content["checks"] = dict(inherited["checks"])
        for check_id, rule in rules.items():
            if check_id not in base.checks:
                place, remedy = (
                    document.locate_key(("checks", check_id)),
                    suggest_closest_name(str(check_id), base.checks),
                )
                remedy += " A user check must be installed, or passed to the Python function."
                raise InputError(place, f"unknown check {check_id!r}", remedy, code="unknown_check")
            merged_rules[check_id] = inherited["checks"][check_id] | rule if isinstance(rule, dict) else rule
    document.content = content
    return document.parse_as(Policy)


def _find_rule_errors(metadata: CheckMetadata, rule: Rule, default_rule: Rule) -> Iterator[tuple[str, str]]:
    """Yield the cause and remedy of each mistake that would leave the check green for any value."""
    limits = {status: limit for status, limit in rule if isinstance(limit, Limit)}
    if not limits and rule.role != "info":
        yield "it is graded, but has no limit", "Add `amber` or `red`, or write `role: info`."
    failing_sides = (default_rule.amber or default_rule.red or Limit()).sides
    for status, limit in limits.items():
        thresholds = limit.model_dump(exclude_none=True)
        if not thresholds:
            yield f"the {status} limit is empty", f"Give it a bound, or write `{status}: null` to remove it."
        if limit.sides and failing_sides and not limit.sides & failing_sides:
            yield f"the {status} limit points the wrong way", f"A limit says what fails: use `{min(failing_sides)}`."
        for key, threshold in thresholds.items():
            is_condition = key in get_args(LimitCondition)
            if is_condition and key not in metadata.conditions:
                yield f"`{key}` does not apply to this check", "Bound its own value, with `below` or `above`."
            max_threshold = 1 if key in ("p_below", "p_at_least") else None if is_condition else metadata.max_threshold
            if max_threshold is not None and abs(threshold) > max_threshold:
                yield f"`{key}: {threshold:g}` is out of range", "Limits are not percentages: write 5% as 0.05."
