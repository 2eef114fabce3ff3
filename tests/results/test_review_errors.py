"""Inputs that a review rejects. A corrupt file raises InputError, never another exception."""

import copy
import json
import random

import pytest
from helpers.fixtures import run_cli
from helpers.reviews import (
    DATED_SPEC,
    make_cohort,
    make_green_review,
    make_red_review,
    read_directory_files,
    run_review,
)

import govreport
from govreport.errors import InputError
from govreport.report.builder import build_document
from govreport.storage.migrations import CURRENT_FORMAT
from govreport.storage.notes_template import build_notes_template, dump_yaml

NOTES = {
    "purpose": "Pricing.",
    "commentary": {"trends": "Worse."},
    "findings": {
        "F-observed-expected": {"owner": "Retail Risk", "due": "2025-09-30"},
        "MR-1": {"title": "Own", "closed": {"by": "Model Risk", "on": "2025-07-01", "reason": "Done."}},
    },
    "overrides": [{"check": "psi", "status": "amber", "by": "Model Risk", "reason": "Caution."}],
    "sign_offs": [{"role": "Validator", "name": "Model Risk", "date": "2025-07-01"}],
}
POLICY = {
    "name": "bank",
    "escalate_after": 2,
    "min_events": 5,
    "checks": {"psi": {"role": "primary", "amber": {"above": 0.1}}},
}
EDGE_VALUES = [
    None,
    "",
    " ",
    "x",
    "0",
    -1,
    0,
    1,
    1e300,
    "nan",
    True,
    [],
    {},
    ["x"],
    {"x": 1},
    [[]],
    "0001-01-01",
    "9999-12-31",
]
AS_OF = "2025-09-30"
YAML_FRAGMENTS = ["", *":-#[{\"'&*!|\t\n\0", '"\\ud800"']


@pytest.fixture
def review_arguments(tmp_path):
    """The CLI arguments of a valid review of `tmp_path`/previous, with its input files written."""
    make_red_review().write(tmp_path / "previous", "json")
    make_cohort("2025Q3").to_csv(tmp_path / "new.csv", index=False)
    options = ["--data", tmp_path / "new.csv", "--as-of", AS_OF, "--format", "json", "--out", tmp_path / "out"]
    return ["review", tmp_path / "previous", *options]


def assert_cli_error(result, expected_fragment):
    assert result.code == 2
    assert expected_fragment in result.err


@pytest.mark.parametrize(
    ("corrupt_text", "code"),
    [
        (lambda text: text[:5000], "damaged_results"),
        (lambda text: text.replace('"status": "red"', '"status": "green"', 1), "digest_mismatch"),
        (
            lambda text: text.replace(f'"format": {CURRENT_FORMAT}', f'"format": {CURRENT_FORMAT + 1}', 1),
            "newer_format",
        ),
        (lambda text: "[]", "not_results"),
    ],
)
def test_corrupt_previous_run_exits_2(review_arguments, tmp_path, corrupt_text, code):
    path = tmp_path / "previous" / "results.json"
    path.write_text(corrupt_text(path.read_text()))
    with pytest.raises(InputError) as exc_info:
        govreport.review(path.parent, tmp_path / "new.csv", as_of=AS_OF)
    assert exc_info.value.code == code
    assert_cli_error(run_cli(*review_arguments), exc_info.value.cause)
    assert not (tmp_path / "out").exists()


def test_invalid_options_exit_2(review_arguments, tmp_path):
    (tmp_path / "notes.yaml").write_text("findings:\n  F-observed: {owner: Retail Risk}\n")
    for options, expected_fragment in [
        (["--as-of", "2025-06-29"], "before 2025-06-30"),
        (["--notes", tmp_path / "notes.yaml"], "'F-observed-expected'?"),
        (["--data", tmp_path / "new.csv"], "twice"),
    ]:
        assert_cli_error(run_cli(*review_arguments, *options), expected_fragment)
        assert not (tmp_path / "out").exists()


def test_extract_without_dates_is_rejected():
    with pytest.raises(InputError, match="'opened'") as exc_info:
        run_review(make_green_review(), "2025Q2", make_cohort("2025Q2").assign(opened=None))
    assert exc_info.value.code == "all_dates_missing"


def test_previous_run_is_never_modified(review_arguments, tmp_path):
    previous_directory = tmp_path / "previous"
    overwrite_options = ["--out", previous_directory, "--force"]
    original_files = read_directory_files(previous_directory)
    assert run_cli(*review_arguments).code == 0
    assert_cli_error(run_cli(*review_arguments, *overwrite_options), "holds the previous run")
    assert read_directory_files(previous_directory) == original_files

    make_red_review().with_notes({"purpose": "Pricing."}).write(previous_directory, "json")
    assert_cli_error(run_cli("render", tmp_path / "out", *overwrite_options), "holds the previous run")


def mutate_content(content, rng):
    """Return a copy of `content` with one random node deleted, or replaced by an entry of EDGE_VALUES."""
    content = copy.deepcopy(content)
    node = content
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        has_children = isinstance(node[key], dict | list) and bool(node[key])
        if not has_children or rng.random() >= 0.8:
            break
        node = node[key]
    if rng.random() < 0.2:
        del node[key]
    else:
        node[key] = copy.deepcopy(rng.choice(EDGE_VALUES))
    return content


def mutate_text(text, rng):
    """Replace up to three characters at a random index with an entry of YAML_FRAGMENTS."""
    index = rng.randrange(len(text))
    return text[:index] + rng.choice(YAML_FRAGMENTS) + text[index + rng.randrange(4) :]


@pytest.mark.parametrize(
    ("parameter", "iteration_count"), [("notes", 200), ("policy", 60), ("spec", 60), ("previous", 60)]
)
def test_mutated_file_gives_results_or_input_error(parameter, iteration_count, tmp_path):
    rng = random.Random(5)
    cohort = make_cohort("2025Q3").head(300)
    previous = make_red_review()
    content = {"notes": NOTES, "policy": POLICY, "spec": DATED_SPEC, "previous": previous.to_dict()}[parameter]
    serialize = json.dumps if parameter == "previous" else dump_yaml
    path = tmp_path / ("results.json" if parameter == "previous" else "input.yaml")
    valid_text = build_notes_template(previous.with_notes(NOTES).record) if parameter == "notes" else serialize(content)

    rejected_count = 0
    for iteration in range(iteration_count):
        text = serialize(mutate_content(content, rng)) if iteration % 2 else mutate_text(valid_text, rng)
        path.write_text(valid_text if iteration == 0 else text)
        try:
            if parameter == "notes":
                results = previous.with_notes(path)
            else:
                arguments = {"previous": previous} | {parameter: path}
                results = govreport.review(**arguments, data=cohort, as_of=AS_OF)
        except InputError:
            rejected_count += 1
            continue
        assert build_document(results.record).sections
        assert build_notes_template(results.record)
        if parameter == "previous":
            assert results.record.previous.digest == previous.record.digest
    assert 0 < rejected_count < iteration_count
