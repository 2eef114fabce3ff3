"""Through the CLI, a mutated example yields either a consistent run, or exit code 2 and no output.

results/test_review_errors.py mutates a review's notes, policy, spec and results, and data/test_invalid_files.py the
bytes of each table format.
"""

import io
import json
import re
import shutil
from datetime import date

import pikepdf
import pytest
from helpers.fixtures import AS_OF, EXAMPLES, run_cli
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from govreport.report.builder import build_document
from govreport.report.document import StatusBanner
from govreport.storage.pdf_attachments import attach_files
from govreport.storage.results_json import load_run

ROW_COUNT = 250
EDGE_VALUES = [
    "",
    "0",
    "-1",
    "1",
    "0.5",
    "1e308",
    "1e-308",
    "9" * 30,
    "nan",
    "-inf",
    "true",
    "null",
    "x",
    "é",
    "9999-12-31",
]
SYNTAX_FRAGMENTS = ["[]", "{}", "[1, 1]", '"', ",", ":", "*a", "\t", "\n", "\0"]
TOKEN_PATTERN = re.compile(r"[\w./-]+")
FUZZ_SETTINGS = settings(
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # an example is at most three edits, and each shrinking step would cost a validation
    suppress_health_check=[HealthCheck.too_slow],
)


@pytest.fixture
def examples_directory(tmp_path):
    """A copy of the examples with subsampled tables, and without free text in which a mutation has no effect."""
    for source_path in EXAMPLES.rglob("*.*"):
        target_path = tmp_path / source_path.relative_to(EXAMPLES)
        target_path.parent.mkdir(parents=True, exist_ok=True)
        if source_path.suffix == ".csv":
            lines = source_path.read_text("utf-8").splitlines(keepends=True)
            target_path.write_text("".join(lines[:: max(len(lines) // ROW_COUNT, 1)]), "utf-8")
        elif source_path.suffix == ".yaml":
            target_path.write_text(re.sub(r"(?m) *#.*|^  use:.*", "", source_path.read_text("utf-8")), "utf-8")
    return tmp_path


@st.composite
def delete_or_duplicate_line(draw, text):
    lines = text.splitlines(keepends=True)
    index = draw(st.sampled_from([index for index, line in enumerate(lines) if line.strip()]))
    lines[index] *= draw(st.sampled_from([0, 2]))
    return "".join(lines)


@st.composite
def replace_token(draw, text):
    """Replace a token that is not a YAML key with an edge value, a syntax fragment or another token of `text`."""
    tokens = list(TOKEN_PATTERN.finditer(text))
    token = draw(st.sampled_from([token for token in tokens if not text.startswith(":", token.end())]))
    existing_values = sorted({token.group() for token in tokens})
    replacement = draw(st.one_of(map(st.sampled_from, [EDGE_VALUES, SYNTAX_FRAGMENTS, existing_values])))
    return text[: token.start()] + replacement + text[token.end() :]


@st.composite
def mutate_text(draw, text, mutation_count):
    for _ in range(mutation_count):
        text = draw(replace_token(text) | delete_or_duplicate_line(text))
    return text


def assert_clean_exit(output_directory, *arguments):
    """Run the CLI with an absent `output_directory`, and return the exit code. An unhandled exception propagates."""
    shutil.rmtree(output_directory, ignore_errors=True)
    exit_code, _, stderr = run_cli(*arguments, "--format", "json", "--out", output_directory)
    if exit_code:
        assert exit_code == 2
        assert stderr.startswith("Error: ")
        assert not output_directory.exists()
    else:
        run = load_run(output_directory)  # verifies the digest
        stored_json = (output_directory / "results.json").read_text("utf-8")
        assert json.loads(run.model_dump_json()) == json.loads(stored_json)
        [banner] = [element for element in build_document(run).iter_elements() if isinstance(element, StatusBanner)]
        assert banner.light.status == run.status
    return exit_code


@pytest.mark.parametrize(
    ("example_name", "file_name", "max_examples", "mutation_count"),
    [
        ("loan_book", "model.yaml", 20, 1),
        ("scorecard", "model.yaml", 20, 1),
        ("vendor_score", "model.yaml", 20, 1),
        ("loan_book", "dev.csv", 8, 3),
        ("vendor_score", "2024.csv", 8, 3),
    ],
)
def test_mutated_spec_or_table_exits_cleanly(examples_directory, example_name, file_name, max_examples, mutation_count):
    spec_path = examples_directory / example_name / "model.yaml"
    mutated_path = spec_path.with_name(file_name)
    exit_codes = set()

    @settings(FUZZ_SETTINGS, max_examples=max_examples)
    @given(mutate_text(mutated_path.read_text("utf-8"), mutation_count))
    def validate_mutated_text(text):
        mutated_path.write_text(text, "utf-8")
        exit_codes.add(assert_clean_exit(examples_directory / "out", "validate", spec_path, "--as-of", AS_OF))

    validate_mutated_text()
    assert exit_codes == {0, 2}


def test_corrupted_pdf_yields_original_results_or_error(examples_directory):
    output_directory = examples_directory / "out"
    spec_path = examples_directory / "vendor_score" / "model.yaml"
    assert assert_clean_exit(output_directory, "validate", spec_path, "--as-of", AS_OF) == 0
    expected_digest = load_run(output_directory).digest
    blank_pdf = io.BytesIO()
    with pikepdf.new() as pdf:  # rendering the real pages takes seconds
        pdf.add_blank_page()
        pdf.save(blank_pdf)
    attachments = {"results.json": (output_directory / "results.json").read_bytes()}
    original_bytes = attach_files(blank_pdf.getvalue(), attachments, date(2026, 12, 31), restyled=False)
    pdf_path = examples_directory / "report.pdf"
    exit_codes = set()

    @settings(FUZZ_SETTINGS, max_examples=20)
    @given(offset=st.sampled_from(range(-600, 1200)), byte=st.integers(0, 255))  # the PDF structure is at both ends
    def render_corrupted_pdf(offset, byte):
        corrupted_bytes = bytearray(original_bytes)
        corrupted_bytes[offset] = byte
        pdf_path.write_bytes(corrupted_bytes)
        exit_code = assert_clean_exit(output_directory, "render", pdf_path)
        exit_codes.add(exit_code)
        if exit_code == 0:
            assert load_run(output_directory).digest == expected_digest

    render_corrupted_pdf()
    assert exit_codes == {0, 2}
