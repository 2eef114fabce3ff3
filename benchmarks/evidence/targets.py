"""The targets of the simulation, and their evaluation against stored counts."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from interval_coverage import SAMPLING_DESIGNS, UNCORRECTED_KS
from markdown_format import format_percent
from planted_faults import FAULT_FORMS
from scipy import stats
from simulation import POWER_RUN_COUNTS, SOUND_RUN_COUNTS, format_cell_name
from sound_books import COMMANDS, SOUND_BOOKS

POWER_FAULT_LABELS = {
    "rate": "Event rate 1.5 times the prediction",
    "gini": "Gini down by a third",
    "psi": "Score PSI of 0.4",
}
# By the event counts whose runs are pooled.
MAX_RED_SHARES = {(50,): 0.05, (100,): 0.05, (250,): 0.02, (1_000,): 0.01, (10_000, 100_000): 0.01}
MIN_KEEP_SHARES = {(250,): 0.85, (1_000,): 0.95, (10_000, 100_000): 0.95}
MAX_INVALID_SHARE = 0.01
MIN_CAUSE_SHARE = 0.9
MIN_POWER = 0.9
MIN_POWER_EVENT_COUNT = 250
MIN_COVERAGE = 0.93
METADATA_KEYS = {"runs", "seconds", "error", "code", "machine"}


class Target(NamedTuple):
    label: str
    cell_names: list[str]  # their runs are pooled
    key: str
    limit: float
    is_maximum: bool = False


class TargetResult(NamedTuple):
    target: Target
    count: int
    run_count: int

    @property
    def share(self):
        return self.count / self.run_count

    @property
    def interval(self):
        """The two-sided 95% Clopper-Pearson interval of `share`."""
        return stats.binomtest(self.count, self.run_count).proportion_ci()

    @property
    def margin(self):
        """The distance from the limit to `share`. It is negative if `share` violates the limit."""
        return self.target.limit - self.share if self.target.is_maximum else self.share - self.target.limit

    @property
    def verdict(self):
        low, high = self.interval
        if low < self.target.limit < high:
            return "unsettled" if self.margin >= 0 else "**unsettled, share misses**"
        return "met" if self.margin >= 0 else "**missed**"

    def format_row(self):
        target = self.target
        limit_text = f"{'at most' if target.is_maximum else 'at least'} {format_percent(target.limit)}"
        return [
            target.label,
            limit_text if target.limit else "never",
            f"{format_percent(self.share)} of {self.run_count:,}",
            " to ".join(map(format_percent, self.interval)),
            self.verdict,
        ]


def list_interval_names(counts_by_cell):
    keys = counts_by_cell[SAMPLING_DESIGNS[0].cell_name].keys()
    return sorted(keys - METADATA_KEYS - {UNCORRECTED_KS}, key=str.casefold)


def evaluate_target(counts_by_cell, target):
    """A run that raised an exception counts against `target`."""
    cells = [counts_by_cell[name] for name in target.cell_names]
    keys = [target.key, "error"] if target.is_maximum else [target.key]
    count = sum(cell.get(key, 0) for cell in cells for key in keys)
    return TargetResult(target, round(count), sum(cell["runs"] for cell in cells))


def iter_target_results(counts_by_cell):
    def rank_results(targets):
        """Return the results of `targets`, worst first. Of equal shares, the one with fewer runs is worse."""
        results = (evaluate_target(counts_by_cell, target) for target in targets)
        return sorted(results, key=attrgetter("margin", "run_count"))

    def evaluate(*arguments, **options):
        return evaluate_target(counts_by_cell, Target(*arguments, **options))

    fault_cell_names = [form.cell_name for form in FAULT_FORMS]
    yield evaluate("Planted fault is green, all forms", fault_cell_names, "status green", 0, is_maximum=True)
    yield evaluate("Planted fault gets `keep`, all forms", fault_cell_names, "action keep", 0, is_maximum=True)
    for cause, forms in groupby(FAULT_FORMS, attrgetter("cause")):
        label = f"Cause is `{cause}`, second-best form"
        yield rank_results(Target(label, [form.cell_name], f"cause {cause}", MIN_CAUSE_SHARE) for form in forms)[-2]

    for fault, label in POWER_FAULT_LABELS.items():
        yield rank_results(
            Target(
                f"{label} is red, from {MIN_POWER_EVENT_COUNT} events (lowest: {event_count:,})",
                [format_cell_name(f"power/{fault}", event_count)],
                "status red",
                MIN_POWER,
            )
            for event_count in POWER_RUN_COUNTS
            if event_count >= MIN_POWER_EVENT_COUNT
        )[0]

    def evaluate_sound_cells(description, event_counts, key, limit, **options):
        sizes = " and ".join(f"{event_count:,}" for event_count in event_counts)
        cell_names = [format_cell_name("sound", event_count) for event_count in event_counts]
        return evaluate(f"Sound model {description}, {sizes} events", cell_names, key, limit, **options)

    for event_counts, limit in MAX_RED_SHARES.items():
        yield evaluate_sound_cells("is red", event_counts, "status red", limit, is_maximum=True)
    for event_counts, limit in MIN_KEEP_SHARES.items():
        yield evaluate_sound_cells("gets `keep`", event_counts, "action keep", limit)
    label = "Sound model breaches a validity check, no id or date, all sizes"
    sound_cell_names = [format_cell_name("sound", event_count) for event_count in SOUND_RUN_COUNTS]
    yield evaluate(label, sound_cell_names, "invalid", MAX_INVALID_SHARE, is_maximum=True)
    for name in SOUND_BOOKS:
        for command in COMMANDS:
            label = f"Sound model breaches a validity check, {name} book, `{command}`"
            yield evaluate(label, [f"book/{name}"], f"{command} invalid", MAX_INVALID_SHARE, is_maximum=True)

    for event_count, designs in groupby(SAMPLING_DESIGNS, attrgetter("event_count")):
        yield rank_results(
            Target(
                f"Interval coverage, {event_count:,} events (lowest: {name}, {design.scheme})",
                [design.cell_name],
                name,
                MIN_COVERAGE,
            )
            for design in designs
            for name in list_interval_names(counts_by_cell)
        )[0]
