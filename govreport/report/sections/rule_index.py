"""The appendices that show, for each paragraph of a rule index, where the report has evidence or that it has none."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from govreport.config.rule_index import Evidence, EvidenceCondition, Rule, RuleIndex
from govreport.formatting import EMPTY_CELL, format_sentence
from govreport.report.document import Cell, Document, Section, Table, TextCell
from govreport.results.run import Run

_CHAPTER_KEY_PREFIX = "chapter-"  # only a chapter with content has such a section
_CONDITIONS: dict[EvidenceCondition, Callable[[Run], bool]] = {
    "purpose": lambda run: bool(run.spec.model.use or run.notes.purpose),
    "version": lambda run: bool(run.spec.model.version),
    "developer": lambda run: bool(run.spec.model.developer),
    "limitations": lambda run: bool(run.notes.limitations.strip()),
    "model_definition": lambda run: (
        run.kind == "validation" and run.model.source != "score" and run.model.converged is not False
    ),
    "finding_owners": lambda run: all(
        finding.owner and finding.due for finding in run.findings if finding.state == "open"
    ),
    "decision": lambda run: run.decision is not None,
    "signed": lambda run: run.is_signed,
}


def add_rule_indexes(document: Document, run: Run, indexes: Sequence[RuleIndex]) -> Document:
    """Return `document`, which is the report of `run`, with one more appendix for each of `indexes`."""
    appendices = [
        _build_index_section("guidance" if number == 1 else f"guidance-{number}", index, run, document.sections)
        for number, index in enumerate(indexes, 1)
    ]
    return replace(document, sections=[*document.sections, *appendices]) if appendices else document


def _build_index_section(key: str, index: RuleIndex, run: Run, sections: Sequence[Section]) -> Section:
    rows = [_build_rule_row(rule, run, sections) for rule in index.rules]
    header = ["Reference", "Evidence", "Where", "Missing", "What people must still supply"]
    table = Table("Where this report has evidence", header, rows, index.source)
    lead = "This index locates evidence, whether favourable or not. It is no statement of compliance."
    return Section(key, index.title, lead, blocks=[table], appendix=True)


def _build_rule_row(rule: Rule, run: Run, sections: Sequence[Section]) -> list[Cell]:
    locations = [(evidence, _find_evidence(evidence, run, sections)) for evidence in rule.evidence]
    missing_names = [evidence.name for evidence, section in locations if section is None and not evidence.optional]
    if not missing_names:
        state = "Present"
    else:
        state = "Partial" if any(section and not evidence.optional for evidence, section in locations) else "Missing"
    titles = dict.fromkeys(f"{section.number}\N{NO-BREAK SPACE}{section.title}" for _, section in locations if section)
    return [
        TextCell(rule.reference, rule.topic),
        state,
        "; ".join(titles) or "Not in this report",
        format_sentence("; ".join(dict.fromkeys(missing_names))) or EMPTY_CELL,
        rule.remaining or EMPTY_CELL,
    ]


def _find_evidence(evidence: Evidence, run: Run, sections: Sequence[Section]) -> Section | None:
    chapter_titles = {title.casefold() for title in evidence.chapter}
    for section in sections:
        if section.key.startswith(_CHAPTER_KEY_PREFIX) and section.title.casefold() in chapter_titles:
            return section
    sections_by_key = {section.key: section for section in sections}
    candidate = next((sections_by_key[key] for key in evidence.section if key in sections_by_key), None)
    return candidate if candidate and _holds_evidence(candidate, evidence, run) else None


def _holds_evidence(section: Section, evidence: Evidence, run: Run) -> bool:
    """Without `checks` or a `condition`, any section counts unless it is not assessed."""
    if not evidence.checks and not evidence.condition:
        return section.status != "not_assessed"
    if evidence.condition and not _CONDITIONS[evidence.condition](run):
        return False
    return not evidence.checks or any(
        check.id in evidence.checks
        and check.computed_status in ("green", "amber", "red")
        and not (check.carried or check.invalidated_by)
        for check in run.checks
    )
