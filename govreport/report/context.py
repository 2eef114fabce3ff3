"""The input of every section builder: a run, the samples to display, and their labels and cells."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from govreport.base_record import Status
from govreport.checks.definition import INFINITE_VALUE, TOPICS, CheckMetadata, Topic
from govreport.checks.overall_status import get_worst_status
from govreport.checks.sample_names import SAMPLE_ROLE_NOUNS, describe_sample
from govreport.checks.status import CheckResult, format_check_value
from govreport.checks.terminology import EventTerms
from govreport.checks.thresholds import format_limit, get_rule_bounds
from govreport.checks.user_checks import BUILTIN_CHECK_IDS
from govreport.checks.validity import find_invalidating_check, find_validity_breaches
from govreport.evaluation.records import SampleResult
from govreport.formatting import STATUS_LABELS
from govreport.report.document import (
    Cell,
    DocumentElement,
    MarkdownElement,
    NumberCell,
    PreformattedCell,
    Section,
    StatusCell,
)
from govreport.results.run import Run

type SamplesByName = Mapping[str, SampleResult]

SECTION_KEY_BY_TOPIC: dict[Topic, str] = {
    "data": "data",
    "specification": "model",
    "discrimination": "discrimination",
    "rank ordering": "discrimination",
    "calibration": "calibration",
    "stability": "stability",
    "fairness": "fairness",
}


def list_reported_topics(*runs: Run) -> list[Topic]:
    """Return the topics of a table of statuses. Fairness is one only if a spec or a user check asks for it."""
    has_fairness = any(run.spec.fairness or run.list_checks("fairness") for run in runs)
    return [topic for topic in TOPICS if topic != "fairness" or has_fairness]


def is_user_check(check_id: str) -> bool:
    return check_id not in BUILTIN_CHECK_IDS


def format_status(status: Status) -> str:
    """Return the label of `status` for use inside a sentence."""
    return STATUS_LABELS[status].lower()


def build_run_status_cell(run: Run) -> StatusCell:
    is_overridden = run.status != run.computed_status
    return StatusCell(run.status, aside=f"computed {format_status(run.computed_status)}" if is_overridden else "")


class ReportContext:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.spec = run.spec
        self.model = run.model
        self.baseline = run.baseline
        self.scale = run.model.scorer.scale
        self.is_review = run.kind == "review"
        self.event = EventTerms.from_target(run.spec.target)

    def get_sample_label(self, name: str) -> str:
        """Return the label of the sample `name` in a table or a legend."""
        if name in SAMPLE_ROLE_NOUNS:
            return SAMPLE_ROLE_NOUNS[name].capitalize()
        # A name that is itself a role's noun is capitalized like one, unless another sample would share that label.
        unused_nouns = {noun for role, noun in SAMPLE_ROLE_NOUNS.items() if role not in self.run.samples}
        is_noun = name in {*unused_nouns, "baseline"} and name.capitalize() not in self.run.samples
        return name.capitalize() if is_noun else name

    def describe_sample(self, name: str) -> str:
        """Return the noun phrase for the sample `name` inside a sentence."""
        if self.is_review and name == self.base_name:
            return "the baseline"
        return describe_sample(name, is_review=self.is_review)

    @cached_property
    def base_name(self) -> str:
        """The display name of the baseline sample. In a review it differs from every cohort's name."""
        if not self.is_review:
            return self.baseline.name
        return "the baseline" if "baseline" in self.run.samples else "baseline"

    @cached_property
    def samples(self) -> SamplesByName:
        """The samples to display, baseline first. A review has only the cohorts that its statuses are based on."""
        run = self.run
        if not self.is_review:
            return run.samples
        names = {check.sample for check in run.checks if not check.carried}
        if run.focus and run.extract:
            names &= {run.focus.newest, run.focus.judged}
            if not names:  # the extract has only cohorts that are older than those in focus
                names = {list(run.samples)[-1]}
        cohorts = {name: sample for name, sample in run.samples.items() if name in names}
        return {self.base_name: self.baseline.sample} | cohorts

    @cached_property
    def comparison_samples(self) -> SamplesByName:
        """`samples` without the baseline."""
        return dict(list(self.samples.items())[1:])

    @cached_property
    def labeled_samples(self) -> SamplesByName:
        """Those of `samples` that have outcomes. It is empty for a review in which only the baseline has them."""
        samples = {name: sample for name, sample in self.samples.items() if sample.deciles}
        if not self.is_review:
            return samples
        if self.spec.date and self.run.focus:
            samples = {name: samples[name] for name in (self.base_name, self.run.focus.judged) if name in samples}
        return samples if self.omit_review_baseline(samples) else {}

    def omit_review_baseline(self, samples: SamplesByName) -> SamplesByName:
        """Return `samples`, without the baseline in a review, which does not repeat the baseline's tables."""
        return {name: sample for name, sample in samples.items() if not (self.is_review and name == self.base_name)}

    def get_style_index(self, sample_name: str) -> int:
        return list(self.samples).index(sample_name)

    def get_column_label(self, name: str) -> str:
        """Return the label of the column `name`, or of an interaction such as "a*b"."""
        if "*" in name and name not in self.model.scorer.encoders and name not in self.spec.predictors:
            return " × ".join(map(self.get_column_label, name.split("*")))
        predictor = self.spec.predictors.get(name)
        return (predictor and predictor.label) or self.run.labels.columns.get(name) or name

    def get_level_label(self, column: str, level: str) -> str:
        return self.run.labels.values.get(column, {}).get(level) or level.replace("<= ", "≤ ")

    def get_bin_labels(self, name: str) -> list[str]:
        bin_names = self.model.scorer.encoders[name].binning.get_bin_names()
        return [self.get_level_label(name, bin_name) for bin_name in bin_names]

    def format_term(self, column: str, level: str | None) -> str:
        label = self.get_column_label(column)
        return label if level is None else f"{label}: {self.get_level_label(column, level)}"

    def describe_level(self, column: str, level: str) -> str:
        """Return the noun phrase for `level` of `column` inside a sentence."""
        return f"{self.get_column_label(column)} “{self.get_level_label(column, level)}”"

    def build_score_cell(self, internal_score: float) -> NumberCell:
        display_score = float(self.scale.to_display_score(np.array(internal_score)))
        return NumberCell(display_score, "amount" if self.scale.kind == "points" else "rate")

    def build_score_range_cell(self, min_score: float, max_score: float) -> PreformattedCell:
        bounds = sorted(map(self.build_score_cell, (min_score, max_score)), key=lambda cell: cell.value or 0)
        return PreformattedCell(" to ".join(dict.fromkeys(cell.text for cell in bounds)))

    def get_check(self, check_id: str, sample_name: str | None, subject: str | None = None) -> CheckResult | None:
        return self._checks_by_key.get((check_id, sample_name, subject))

    @cached_property
    def _checks_by_key(self) -> dict[tuple[str, str | None, str | None], CheckResult]:
        return {(check.id, check.sample, check.subject): check for check in self.run.checks}

    def get_metadata(self, check: CheckResult) -> CheckMetadata:
        return self.run.check_metadata[check.id]

    @cached_property
    def _validity_breaches(self) -> list[CheckResult]:
        return find_validity_breaches(self.run.checks, self.run.check_metadata)

    def has_valid_data(self, check: CheckResult) -> bool:
        return find_invalidating_check(check, self._validity_breaches, self.run.check_metadata) is None

    def get_describable_sample(self, check: CheckResult) -> SampleResult | None:
        """Return the sample of `check`, unless it is absent, suppressed, or invalid as evidence about the model."""
        sample = None if check.carried else self.run.samples.get(check.sample or "")
        return sample if sample and not sample.is_suppressed and self.has_valid_data(check) else None

    def list_section_checks(self, section_key: str) -> list[CheckResult]:
        """Return the checks whose metadata names `section_key` in place of their topic's section."""
        return [check for check in self.run.checks if self.get_metadata(check).section == section_key]

    def sort_checks(self, checks: Iterable[CheckResult]) -> list[CheckResult]:
        """Sort `checks` stably into the display order of their ids."""
        check_ids = list(self.run.check_metadata)
        return sorted(checks, key=lambda check: check_ids.index(check.id))

    def get_worst_topic_status(self, *topics: Topic) -> Status:
        return get_worst_status(map(self.run.get_topic_status, topics))

    def format_subject(self, check: CheckResult) -> str:
        if check.subject is None:
            return ""
        if check.subject_level:
            return self.describe_level(check.subject_level.column, check.subject_level.level)
        if self.get_metadata(check).subject_type == "grade":
            return f"grade {check.subject}"
        return self.get_column_label(check.subject)

    def format_check_title(self, check: CheckResult) -> str:
        title = self.get_metadata(check).title
        return f"{title} ({self.format_subject(check)})" if check.subject else title

    def format_limits(self, check_id: str) -> tuple[str, str]:
        """Return the amber and the red limit."""
        rule = self.run.policy.get_rule(check_id)
        metadata = self.run.check_metadata[check_id]
        return format_limit(rule.amber, metadata), format_limit(rule.red, metadata)

    def build_value_cell(self, check: CheckResult, *, with_interval: bool = True) -> NumberCell | PreformattedCell:
        metadata = self.get_metadata(check)
        if check.value == INFINITE_VALUE:
            return PreformattedCell(format_check_value(check, metadata, self.run.policy))
        bounds = get_rule_bounds(self.run.policy.get_rule(check.id))
        return NumberCell(check.value, metadata.number_format, check.interval if with_interval else None, bounds)

    def build_heatmap_cell(self, check: CheckResult | None, *, with_interval: bool = False) -> Cell:
        if check is None:
            return ""
        value_cell = self.build_value_cell(check, with_interval=with_interval)
        return StatusCell(check.status, value_cell, _describe_override(check))

    def build_section(
        self, key: str, title: str, lead: str, status: Status | None, elements: Iterable[DocumentElement]
    ) -> Section:
        """Return a section of `elements`, preceded by the notes' commentary for `key` if there is any."""
        if commentary := getattr(self.run.notes.commentary, key, ""):
            label = "Commentary, written for earlier results" if self.run.notes_are_stale else "Commentary"
            elements = [MarkdownElement(label, commentary), *elements]
        return Section(key, title, lead.strip(), status, list(elements))


def build_status_cell(check: CheckResult) -> StatusCell:
    if check.override:
        return StatusCell(check.status, aside=_describe_override(check))
    if check.waiver:
        return StatusCell(check.status, aside="waived")
    if check.is_escalated:
        return StatusCell(check.status, aside=f"escalated after {check.streak} reviews")
    if check.is_on_watch:
        return StatusCell(check.status, aside="on watch")
    if check.invalidated_by:
        return StatusCell(check.status, aside="data not valid")
    return StatusCell(check.status, aside="within sampling noise" if check.within_noise else "")


def _describe_override(check: CheckResult) -> str:
    if not check.override:
        return ""
    return (
        "data accepted by a person"
        if check.invalidated_by
        else f"overridden; computed {format_status(check.computed_status)}"
    )
