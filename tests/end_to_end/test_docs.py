"""The docs' commands run, their examples are valid, their links resolve, and their tables are complete."""

import os
import re
import shutil
import sys
from urllib.parse import unquote

import pytest
from helpers.fixtures import ROOT
from helpers.shell_scripts import run_shell_script
from markdown_it import MarkdownIt
from ruamel.yaml import YAML
from typer.main import get_command

import govreport
from govreport.checks.policy_loader import load_policy
from govreport.checks.recommendation import ACTION_LABELS
from govreport.checks.registry import CheckRegistry
from govreport.checks.thresholds import format_limit
from govreport.cli.commands import app
from govreport.config.json_schema import build_spec_schema
from govreport.config.model_spec import Spec
from govreport.config.notes import Notes
from govreport.config.policy import Policy
from govreport.config.rule_index import RuleIndex
from govreport.config.style import Style
from govreport.config.yaml_loader import read_config_document
from govreport.results.diagnosis import RULES

PAGES = [
    "README.md",
    "CHANGELOG.md",
    "examples/README.md",
    *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md")),
]

# A line is run unless it holds one of these.
SKIPPED_FRAGMENTS = (
    *("setup.sh", "git clone", " install "),  # set-up
    *(".ci/run", "pytest", "ruff", "mypy", "lint-imports", "mutmut", "tests/", "benchmarks/"),  # checks and benchmarks
    *("govreport sign", "--trust", "openssl"),  # these need a key
    *("://", "--scheduler"),  # and these another machine
    "examples/quarterly/run.py",  # test_quarterly_example.py runs it
)


def parse_page(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def get_code_blocks(page, language):
    return [token.content for token in parse_page(page) if token.type == "fence" and token.info == language]


def get_inline_tokens(page, token_type):
    return [child for token in parse_page(page) for child in token.children or () if child.type == token_type]


def get_code_spans(page):
    return [span.content for span in get_inline_tokens(page, "code_inline")]


def collect_scripts():
    """A page's `sh` blocks are one script. The examples' commands stand in a table, and each runs by itself."""
    scripts = {page: "".join(get_code_blocks(page, "sh")) for page in PAGES}
    examples = (span for span in get_code_spans("examples/README.md") if span.startswith(".venv/"))
    readme_lines = scripts["README.md"].splitlines()
    scripts |= {re.search(r"examples/\w+", span)[0]: span for span in examples if span not in readme_lines}
    for name, script in scripts.items():
        lines = [
            line
            for line in script.replace("\\\n", "").splitlines()
            if not any(fragment in line for fragment in SKIPPED_FRAGMENTS)
        ]
        if any(line.strip() and not line.startswith("#") for line in lines):
            yield pytest.param(name, "\n".join(lines), id=name)


def skip_unread_reports(script):
    """Render a report only if the script reads it. A `--format` later in the line overrides the one added here."""

    def add_format_option(match):
        output_option = re.search(r"--out (\S+)", match["arguments"])
        directory_pattern = re.escape(output_option[1]) if output_option else r"\S+"
        formats = set(re.findall(rf"{directory_pattern}/report\.(pdf|html)\b", script)) or {"json"}
        return f"{match['command']}--format {','.join(sorted(formats))} {match['arguments']}"

    script = re.sub(r"(?P<command>govreport (validate|review|render) )(?P<arguments>.*)", add_format_option, script)
    script = script.replace("govreport portfolio ", "govreport portfolio --format html ")
    script = re.sub(r"(?m)boosted/run\.py$", r"\g<0> report/boosted json", script)
    return re.sub(r"(?m)submission/run\.py$", r"\g<0> report/submission html", script)


@pytest.fixture
def checkout(tmp_path):
    for directory in ("docs", "examples"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    return tmp_path


@pytest.mark.parametrize(("name", "script"), list(collect_scripts()))
def test_commands_run(name, script, checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    monkeypatch.setattr(govreport.Results.write, "__defaults__", ("json",))  # `formats`, for the examples in Python
    output = run_shell_script(skip_unread_reports(script))
    if name == "docs/submission.md":
        for line in "".join(get_code_blocks(name, "text")).splitlines():
            assert " ".join(line.split()) in " ".join(output.split())


def test_the_python_example_runs(checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    exec("".join(get_code_blocks("docs/api.md", "python")), {})
    assert (checkout / "report/python/report.html").is_file()


def test_the_user_check_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    namespace = {}
    exec("".join(get_code_blocks("docs/user_checks.md", "python")), namespace)
    assert "top_decile_capture" in set(namespace["results"].checks.id)


@pytest.mark.parametrize("page", [page for page in PAGES if get_code_blocks(page, "yaml")])
def test_yaml_examples_are_valid(page, tmp_path):
    """Each is a policy, a style, notes, a rule index or a part of a spec, as its keys show."""
    path = tmp_path / "example.yaml"
    for text in get_code_blocks(page, "yaml"):
        path.write_text(text, "utf-8")
        keys, document = set(YAML(typ="base").load(text)), read_config_document(path, "example")
        schema_class = next(
            (
                schema_class
                for schema_class in (Policy, Style, Notes, RuleIndex)
                if keys <= set(schema_class.model_fields)
            ),
            Spec,
        )
        if schema_class is Policy:
            load_policy(path)
            continue
        if schema_class is Spec:
            document.content = {"model": "M", "target": "y", "predictors": {"x": "numeric"}} | document.content
        document.parse_as(schema_class)


def get_anchors(page):
    tokens = parse_page(page)
    titles = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    links = [link.attrs["href"] for link in get_inline_tokens(page, "link_open")] + [
        image.attrs["src"] for image in get_inline_tokens(page, "image")
    ]
    broken = []
    for link in (link for link in links if ":" not in link):
        path, _, anchor = unquote(link).partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in get_anchors(target)):
            broken.append(link)
    assert not broken


def get_code_words(page):
    return set(re.findall(r"[\w-]+", " ".join(get_code_spans(page))))


def test_every_spec_key_is_documented():
    schema = build_spec_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())}
    assert not keys - get_code_words("docs/spec.md") - get_code_words("docs/fairness.md")


def assert_generated_table(page, header, rows):
    """Compare the table that starts with `header` with `rows`. With UPDATE_PINNED set, rewrite it first."""
    header_line, *row_lines = ("| " + " | ".join(cells) + " |\n" for cells in [header, *rows])
    table = header_line + "|---" * len(header) + "|\n" + "".join(row_lines)
    pattern, path = re.compile(re.escape(header_line) + r"(\|.*\n)+"), ROOT / page
    if os.environ.get("UPDATE_PINNED"):
        path.write_text(pattern.sub(lambda _: table, path.read_text("utf-8")), "utf-8")
    assert pattern.search(path.read_text("utf-8"))[0] == table


def test_table_of_checks_matches_metadata_and_policies():
    standard, classic = load_policy("standard"), load_policy("classic")
    rows, topic = [], None
    for metadata in CheckRegistry().catalog.values():
        if metadata.topic != topic:
            topic = metadata.topic
            rows.append([f"**{topic.capitalize()}**", *[""] * 5])
        rule, classic_rule = standard.checks[metadata.id], classic.checks[metadata.id]
        amber, red, classic_amber, classic_red = (
            format_limit(limit, metadata) for limit in (rule.amber, rule.red, classic_rule.amber, classic_rule.red)
        )
        if classic_rule == rule:
            classic_text = ""
        elif classic_rule.role == "info":
            classic_text = "Info"
        else:
            classic_text = f"Amber: {classic_amber or 'never'}; red: {classic_red or 'never'}"
        rows.append([f"`{metadata.id}`", metadata.description, rule.role.capitalize(), amber, red, classic_text])
    assert_generated_table("docs/policy.md", ["Check", "Measures", "Role", "Amber", "Red", "`classic`"], rows)


def test_table_of_causes_matches_the_diagnosis_rules():
    rows = [[rule.condition, f"`{rule.cause}`", ACTION_LABELS[rule.action], f"`{rule.code}`"] for rule in RULES]
    assert_generated_table("docs/policy.md", ["When", "Cause", "Recommendation", "Code"], rows)


def test_every_command_and_option_is_documented():
    documented = get_code_words("docs/api.md")
    for name, command in get_command(app).commands.items():
        assert name in documented
        for option in (param for param in command.params if param.param_type_name == "option"):
            assert documented & {*option.opts, *option.secondary_opts}, f"{name} {option.opts}"
