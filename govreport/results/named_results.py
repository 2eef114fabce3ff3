"""The results that a chapter can quote as `{{ name }}`. A name is a dictionary key, and is never evaluated."""

import re
from collections.abc import Iterator

from govreport.base_record import Status
from govreport.checks.status import CheckResult, format_check_value
from govreport.checks.thresholds import format_limit, get_rule_bounds
from govreport.config.chapter_markdown import find_nodes, get_line_range, parse_chapter
from govreport.errors import InputError, suggest_closest_name
from govreport.evaluation.records import SampleResult
from govreport.formatting import EMPTY_CELL, STATUS_LABELS, NumberFormat, format_date, format_interval, format_number
from govreport.results.run import Run
from govreport.stats.inference import Estimate

type NamedResult = tuple[str, str]  # a name, and its formatted value

_UNDEFINED_TEXT = "not available"
# A backslash escape and a code span are matched first, so that braces inside them stay literal.
_REFERENCE_PATTERN = re.compile(r"\\.|(?P<ticks>`+)[^`].*?(?P=ticks)|\{\{(?P<name>.*?)\}\}|(?P<unclosed>\{\{.*)")
_MARKDOWN_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|#&~]")


class NamedResults:
    def __init__(self, run: Run) -> None:
        self._values_by_name: dict[str, set[str]] = {}
        for name, value in _iter_run_results(run):
            self._values_by_name.setdefault(name, set()).add(_UNDEFINED_TEXT if value == EMPTY_CELL else value)

    def substitute_names(self, markdown: str, source_name: str) -> str:
        """Return `markdown` with each `{{ name }}` outside code replaced by its value, as literal text."""

        def replace_match(match: re.Match[str]) -> str:
            if match["unclosed"]:
                cause = f"{match[0][:60]!r} has no closing }}}} on its line"
                raise InputError(source_name, cause, r"Close it, or write \{{ for braces.", code="unknown_result")
            if match["name"] is None:
                return match[0]
            value = " ".join(self._get_value(match["name"].strip(), source_name).split())
            return _MARKDOWN_PUNCTUATION.sub(r"\\\g<0>", value)

        code_blocks = find_nodes(parse_chapter(markdown), "fence", "code_block")
        code_line_indices = {index for block in code_blocks for index in get_line_range(block)}
        return "\n".join(
            line if index in code_line_indices else _REFERENCE_PATTERN.sub(replace_match, line)
            for index, line in enumerate(markdown.split("\n"))
        )

    def _get_value(self, name: str, source_name: str) -> str:
        if name not in self._values_by_name:
            remedy = suggest_closest_name(name, self._values_by_name)
            raise InputError(source_name, f"there is no result called {name!r}", remedy, code="unknown_result")
        value, *other_values = self._values_by_name[name]
        if other_values:
            cause, remedy = f"{name!r} names several results", "Rename the sample that has a dot in its name."
            raise InputError(source_name, cause, remedy, code="ambiguous_result")
        return value


def _iter_run_results(run: Run) -> Iterator[NamedResult]:
    yield "as_of", format_date(run.as_of)
    yield "status", _describe_status(run.status, run.computed_status)
    yield "model.name", run.spec.model.name
    yield "model.version", run.spec.model.version or EMPTY_CELL
    for name, sample in run.samples.items():
        yield from _iter_sample_results(f"samples.{name}", name, sample)
    yield from _iter_sample_results("baseline", run.baseline.name, run.baseline.sample)
    latest_name = _get_latest_sample_name(run)
    yield from _iter_sample_results("latest", latest_name, run.samples[latest_name])
    for check in run.checks:
        yield from _iter_check_results(run, check)


def _get_latest_sample_name(run: Run) -> str:
    """In a review, prefer the cohort whose outcomes are tested. A carried one is not in `samples`."""
    candidates = (run.focus.judged, run.focus.newest) if run.focus else ()
    return next((name for name in candidates if name and name in run.samples), list(run.samples)[-1])


def _iter_sample_results(prefix: str, sample_name: str, sample: SampleResult) -> Iterator[NamedResult]:
    yield f"{prefix}.name", sample_name
    for key, count in (("rows_read", sample.rows_read), ("rows_used", sample.rows_used), ("events", sample.events)):
        yield f"{prefix}.{key}", format_number(count, "count")
    yield f"{prefix}.event_rate", format_number(sample.event_rate, "rate")
    yield f"{prefix}.excluded_share", format_number(sample.excluded_share, "percent")
    yield f"{prefix}.period", " to ".join(map(format_date, sample.date_range or ())) or EMPTY_CELL
    estimates: dict[str, tuple[Estimate, NumberFormat]] = {
        "auc": (sample.auc_estimate, "stat"),
        "gini": (sample.gini_estimate, "stat"),
        "ks": (sample.ks_estimate, "stat"),
        "psi": (sample.psi_estimate, "stat"),
        "observed_expected": (sample.observed_expected, "ratio"),
        "calibration_slope": (sample.calibration_slope, "ratio"),
        "brier": (sample.brier, "fine"),
    }
    for key, (estimate, number_format) in estimates.items():
        yield f"{prefix}.{key}", format_number(estimate.value, number_format)
        yield f"{prefix}.{key}.interval", format_interval(estimate.interval, number_format)
    for predictor, csi in sample.csi.items():
        yield f"{prefix}.csi.{predictor}", format_number(csi, "stat")


def _iter_check_results(run: Run, check: CheckResult) -> Iterator[NamedResult]:
    metadata, rule = run.check_metadata[check.id], run.policy.get_rule(check.id)
    prefix = ".".join(filter(None, ("checks", check.id, check.sample, check.subject)))
    status = _describe_status(check.status, check.computed_status)
    yield f"{prefix}.value", format_check_value(check, metadata, run.policy)
    yield f"{prefix}.interval", format_interval(check.interval, metadata.number_format, get_rule_bounds(rule))
    yield f"{prefix}.status", f"{status} (waived)" if check.waiver else status
    yield f"checks.{check.id}.amber_limit", format_limit(rule.amber, metadata) or EMPTY_CELL
    yield f"checks.{check.id}.red_limit", format_limit(rule.red, metadata) or EMPTY_CELL


def _describe_status(status: Status, computed_status: Status) -> str:
    label = STATUS_LABELS[status].lower()
    return label if status == computed_status else f"{label} (computed {STATUS_LABELS[computed_status].lower()})"
