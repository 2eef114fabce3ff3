"""The notes file that each run leaves for people to fill in."""

import hashlib
import io
import sys
from collections.abc import Mapping

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from govreport.config.notes import Closure, Decision, FindingNote, Notes, SignOff
from govreport.results.chapter_outline import build_outline, list_chapters
from govreport.results.decision import DECISION_LABELS, get_adverse_decision
from govreport.results.finding_record import Finding
from govreport.results.run import Run
from govreport.storage.chapter_export import build_chapter_entry

DEFAULT_SIGN_OFFS = [SignOff(role="Validator"), SignOff(role="Approver")]
_CHECKSUM_PREFIX = "# Checksum as written, so that a file you have edited is never replaced: "
_CHAPTERS_COMMENT = (
    "Your own chapters, each with a `title`, and `text` or a Markdown `file`. An empty one shows as missing.\n"
    "# Quote a result as {{ latest.auc }}."
)
_EXAMPLE_OVERRIDE = "# - {check: psi, status: green, by: YOUR NAME, reason: WHY}\n"
_EXAMPLE_WAIVER = "# - {check: leakage, until: YYYY-MM-DD, by: YOUR NAME, reason: WHY}\n"


def dump_yaml(content: object) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.width = sys.maxsize
    yaml.dump(_apply_scalar_styles(content), stream)
    return stream.getvalue()


def _apply_scalar_styles(value: object) -> object:
    """Make multi-line text a block scalar. Double-quote text that needs escapes, such as U+2028 or a leading space."""
    if isinstance(value, dict):
        return {_apply_scalar_styles(key): _apply_scalar_styles(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_apply_scalar_styles(item) for item in value]
    if not isinstance(value, str):
        return value
    if value[:1].isspace() or not value.replace("\n", "").isprintable():
        return DoubleQuotedScalarString(value)
    return LiteralScalarString(value) if "\n" in value else value


def build_notes_template(run: Run) -> str:
    """Return the run's notes as commented YAML, ending in a checksum of the text."""
    notes = run.notes.model_dump()
    if run.notes_are_stale:  # under the new results id, they would appear to be about these results
        notes |= Notes().model_dump(include={"commentary", "overrides", "opinion"})
    decision = get_adverse_decision(run.notes.decision) if run.notes_are_stale else run.notes.decision
    findings = {
        finding.id: _build_finding_entry(finding, run.notes.findings.get(finding.id, FindingNote()))
        for finding in run.findings
        if not finding.closed_earlier
    }
    sign_offs = [sign_off if run.is_signed else SignOff(role=sign_off.role) for sign_off in run.notes.sign_offs]
    sections = [
        "# Fill in what applies, then run: govreport render RUN --notes THIS_FILE\n",
        "# Text is Markdown; start a longer one with |. Dates are YYYY-MM-DD.\n",
        _format_section("Sign-offs and overrides hold for these results only.", {"results": run.results_id}),
        _format_section(
            "Later reviews carry these forward.", {key: notes[key] for key in ("purpose", "scope", "limitations")}
        ),
        _format_section("Printed under each section's conclusion.", {"commentary": notes["commentary"]}),
        _format_chapters(run),
        _format_section(
            "A blank title, severity, impact or action keeps the computed one. A changed severity needs a reason.\n"
            "# For a finding of your own, add a new id with a title, and a severity: high, medium or low.",
            {"findings": findings},
        ),
        _format_section(
            "The computed light stays visible. Add `subject` for a predictor, segment or grade.",
            {"overrides": notes["overrides"]},
        ),
        "" if notes["overrides"] else _EXAMPLE_OVERRIDE,
        _format_section(
            "Breaches that you accept. Later reviews carry them until their date.", {"waivers": notes["waivers"]}
        ),
        "" if notes["waivers"] else _EXAMPLE_WAIVER,
        _format_section(
            f"The outcome is one of: {', '.join(DECISION_LABELS)}. Conditions are a list.\n"
            "# It stands through later reviews. If it is blank, the decision of an earlier run stands.",
            {"decision": decision.model_dump() if decision else dict.fromkeys(Decision.model_fields)},
        ),
        _format_section(
            "Page one. Each role needs a different person, and a date on or after the as-of date.",
            {
                "opinion": notes["opinion"],
                "sign_offs": [sign_off.model_dump() for sign_off in sign_offs or DEFAULT_SIGN_OFFS],
            },
        ),
        "\n",
    ]
    body = "".join(sections)
    return f"{body}{_CHECKSUM_PREFIX}{_compute_checksum(body)}\n"


def is_notes_file_edited(content: bytes) -> bool:
    body, _, checksum = content.decode(errors="replace").replace("\r\n", "\n").rpartition(_CHECKSUM_PREFIX)
    return checksum != f"{_compute_checksum(body)}\n"


def _compute_checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:12]


def _format_section(comment: str, content: Mapping[str, object]) -> str:
    return f"\n# {comment}\n{dump_yaml(_replace_empty_with_none(content))}"


def _format_chapters(run: Run) -> str:
    """Return the run's chapters or its outline, each under its prompt. A signed run also has `chapters_id`."""
    prompts = build_outline(run)
    entries = [
        (f"# {prompts[chapter.title]}\n" if chapter.title in prompts else "")
        + dump_yaml([build_chapter_entry(chapter)])
        for chapter in list_chapters(run)
    ]
    chapters_id = dump_yaml({"chapters_id": run.notes.chapters_id}) if run.notes.chapters_id else ""
    return _format_section(_CHAPTERS_COMMENT, {"chapters": None}) + "".join(entries) + chapters_id


def _replace_empty_with_none(value: object) -> object:
    """YAML writes None as a blank, which is ready to be typed into."""
    if not value:
        return None
    if isinstance(value, list):
        return [_replace_empty_with_none(item) for item in value]
    if isinstance(value, dict):
        return {key: _replace_empty_with_none(item) for key, item in value.items()}
    return value


def _build_finding_entry(finding: Finding, note: FindingNote) -> dict[str, object]:
    if finding.check is None:
        note = note.replace_fields(title=finding.title)
    entry = note.model_dump(exclude=None if finding.check is None or note.evidence else {"evidence"})
    return entry | {"closed": entry["closed"] or dict.fromkeys(Closure.model_fields)}
