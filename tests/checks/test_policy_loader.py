"""Loading and validation of policy files."""

import pytest

from govreport import InputError
from govreport.checks.policy_loader import load_policy
from govreport.checks.registry import BUILTIN_CHECKS


def write_policy(directory, text, file_name="bank.yaml"):
    path = directory / file_name
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("name", ["standard", "classic"])
def test_builtin_policy_has_rules_for_exactly_the_builtin_checks(name):
    assert sorted(load_policy(name).checks) == sorted(definition.id for definition in BUILTIN_CHECKS)


@pytest.mark.parametrize(("extends_line", "parent"), [("", "standard"), ("extends: classic\n", "classic")])
def test_user_policy_overrides_only_specified_keys(tmp_path, extends_line, parent):
    policy = load_policy(
        write_policy(
            tmp_path, extends_line + "min_events: 50\nchecks:\n  psi: {amber: {above: 0.05}}\n  csi: {red: null}"
        )
    )
    expected = load_policy(parent).model_dump() | {"name": "bank", "extends": parent, "min_events": 50}
    expected["checks"]["psi"]["amber"] |= {"at_least": None, "above": 0.05}
    expected["checks"]["csi"]["red"] = None
    assert policy.model_dump() == expected


@pytest.mark.parametrize("name", ["standard", "classic"])
def test_builtin_policy_is_valid_as_user_policy(name):
    content = load_policy(name).model_dump()
    assert load_policy(content).checks == load_policy(name).checks


@pytest.mark.parametrize(("text", "file_name"), [("name: Standard", "bank.yaml"), ("min_events: 0", "classic.yaml")])
def test_user_policy_with_builtin_name_is_renamed(tmp_path, text, file_name):
    assert load_policy(write_policy(tmp_path, text, file_name)).name.endswith("(own file)")


@pytest.mark.parametrize(
    ("text", "line_number", "code", "expected_fragments"),
    [
        ("extends: clasic", 1, "invalid_value", ["'standard' or 'classic'"]),
        ("min_event: 5", 1, "unknown_key", ["'min_events'?"]),
        ("checks:", 1, "invalid_value", ["checks", "blank"]),
        ("checks:\n  pssi: {role: info}", 2, "unknown_check", ["'psi'?"]),
        ("checks:\n  psi: {red: {abov: 0.2}}", 2, "unknown_key", ["'above'?"]),
        ("checks:\n  psi: {red: 0.2}", 2, "invalid_value", ["'key: value'"]),
        ("checks:\n  psi: {red: {above: nan}}", 2, "invalid_value", ["finite"]),
        # Each remaining rule would leave its check green for any value.
        ("checks:\n  psi: {red: {}}", 2, "invalid_rule", ["empty"]),
        ("checks:\n  psi:\n    red:\n      above:", 2, "invalid_rule", ["empty"]),
        ("checks:\n  psi: {red: {below: 0.25}}", 2, "invalid_rule", ["wrong way", "`above`"]),
        ("checks:\n  auc: {amber: {at_least: 0.7}}", 2, "invalid_rule", ["wrong way", "`below`"]),
        ("checks:\n  ks_drop: {red: {above: 20}}", 2, "invalid_rule", ["`above: 20`", "5% as 0.05"]),
        ("checks:\n  rank_order: {red: {p_below: 0.01}}", 2, "invalid_rule", ["`p_below`"]),
        ("extends: classic\nchecks:\n  ks: {role: primary}", 3, "invalid_rule", ["no limit"]),
    ],
)
def test_invalid_policy_is_rejected(tmp_path, text, line_number, code, expected_fragments):
    path = write_policy(tmp_path, text)
    with pytest.raises(InputError) as exc_info:
        load_policy(path)
    error = exc_info.value
    assert (error.code, error.place) == (code, f"{path}, line {line_number}")
    assert error.remedy
    for fragment in expected_fragments:
        assert fragment in str(error)
