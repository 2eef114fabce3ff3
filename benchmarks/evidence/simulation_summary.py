"""Tables and figures of docs/evidence.md that come from simulated.json."""

import math
from collections import Counter

from interval_coverage import SAMPLING_DESIGNS, UNCORRECTED_KS
from markdown_format import format_percent, format_table
from planted_faults import FAULT_FORMS
from scipy import stats
from simulation import (
    MAX_ROW_COUNT,
    OTHER_EVENT_RATES,
    OTHER_RATE_EVENT_COUNT,
    POWER_RUN_COUNTS,
    SOUND_RUN_COUNTS,
    format_cell_name,
)
from sound_books import COMMANDS, SOUND_BOOKS
from targets import MIN_CAUSE_SHARE, MIN_COVERAGE, POWER_FAULT_LABELS, iter_target_results, list_interval_names

NOMINAL_COVERAGE = 0.95
MAX_LISTED_CHECK_COUNT = 3
CAUSE_BY_POWER_FAULT = {"rate": "level_shift", "gini": "ranking_loss", "psi": "population_shift"}
TARGET_HEADER = ["Figure", "Target", "Share of runs", "95% interval", "Result"]


class SimulationSummary:
    def __init__(self, counts_by_cell):
        self.counts_by_cell = counts_by_cell
        self.target_results = list(iter_target_results(counts_by_cell))

    def get_run_count(self, cell_name):
        return self.counts_by_cell[cell_name]["runs"]

    def compute_share(self, cell_name, key):
        return self.counts_by_cell[cell_name].get(key, 0) / self.get_run_count(cell_name)

    def format_share(self, cell_name, key):
        return format_percent(self.compute_share(cell_name, key))

    def format_most_common(self, cell_name, prefix, limit=None, excluded_key=None):
        """Return the `limit` most frequent result keys that start with `prefix`, each with its share."""
        counts = self.counts_by_cell[cell_name]
        matches = Counter({key: counts[key] for key in counts if key.startswith(prefix) and key != excluded_key})
        return ", ".join(
            f"`{key.removeprefix(prefix)}` {self.format_share(cell_name, key)}" for key, _ in matches.most_common(limit)
        )

    def format_verdict_cells(self, cell_name, prefix=""):
        """Return the run count and the shares of red, amber and `keep`."""
        shares = (self.format_share(cell_name, prefix + key) for key in ("status red", "status amber", "action keep"))
        return [f"{self.get_run_count(cell_name):,}", *shares]

    def format_sound_models(self, group, labels_and_parameters):
        rows = []
        for label, *parameters in labels_and_parameters:
            name = format_cell_name(group, *parameters)
            red_checks = self.format_most_common(name, "red ", MAX_LISTED_CHECK_COUNT)
            rows.append([label, *self.format_verdict_cells(name), red_checks, self.format_most_common(name, "breach ")])
        header = ["Events", "Runs", "Red", "Amber", "`keep`", "Commonest red checks", "Validity breaches"]
        return format_table(header, rows)

    def format_sound_books(self):
        rows = [
            [
                name,
                f"`{command}`",
                *self.format_verdict_cells(f"book/{name}", f"{command} "),
                self.format_most_common(f"book/{name}", f"{command} breach "),
            ]
            for name in SOUND_BOOKS
            for command in COMMANDS
        ]
        return format_table(["Book", "Command", "Runs", "Red", "Amber", "`keep`", "Validity breaches"], rows)

    def is_form_on_target(self, form):
        counts = self.counts_by_cell[form.cell_name]
        has_false_pass = any(key in counts for key in ("status green", "action keep", "error"))
        return not has_false_pass and self.compute_share(form.cell_name, f"cause {form.cause}") >= MIN_CAUSE_SHARE

    def format_form_cells(self, form):
        """Return the run count, the shares of green, `keep` and the right cause, and the commonest other cause."""
        name, cause_key = form.cell_name, f"cause {form.cause}"
        shares = (self.format_share(name, key) for key in ("status green", "action keep", cause_key))
        return [self.get_run_count(name), *shares, self.format_most_common(name, "cause ", 1, cause_key)]

    def format_planted_faults(self):
        rows = [
            [
                f"`{form.cause}`",
                form.description if self.is_form_on_target(form) else f"**{form.description}**",
                ", ".join([f"`{form.command}`", *form.keys]),
                *self.format_form_cells(form),
            ]
            for form in FAULT_FORMS
        ]
        header = ["Cause", "Form", "Command, keys", "Runs", "Green", "`keep`", "Right cause", "Commonest other"]
        return format_table(header, rows)

    def format_power(self):
        def format_cell(fault, event_count):
            name = format_cell_name(f"power/{fault}", event_count)
            shares = (self.format_share(name, key) for key in ("status red", f"cause {CAUSE_BY_POWER_FAULT[fault]}"))
            return f"{' / '.join(shares)} ({self.get_run_count(name):,})"

        rows = [
            [label, *(format_cell(fault, event_count) for event_count in POWER_RUN_COUNTS)]
            for fault, label in POWER_FAULT_LABELS.items()
        ]
        return format_table(["Fault", *(f"{event_count:,} events" for event_count in POWER_RUN_COUNTS)], rows)

    def format_coverage(self):
        def format_cell(design, name):
            share = self.compute_share(design.cell_name, name)
            return f"**{format_percent(share)}**" if share < MIN_COVERAGE else format_percent(share)

        header = ["Interval", *(f"{design.event_count:,}, {design.scheme}" for design in SAMPLING_DESIGNS)]
        rows = [
            [name, *(format_cell(design, name) for design in SAMPLING_DESIGNS)]
            for name in list_interval_names(self.counts_by_cell)
        ]
        rows.append(["Runs", *(f"{self.get_run_count(design.cell_name):,}" for design in SAMPLING_DESIGNS)])
        return format_table(header, rows)

    def format_cell_names(self, cell_names):
        """Return `cell_names`, with each complete group as one pattern."""
        labels = []
        for name in cell_names:
            group_prefix = name[: name.index("/") + 1]
            is_complete = all(other in cell_names for other in self.counts_by_cell if other.startswith(group_prefix))
            labels.append(f"`{group_prefix}*`" if is_complete else f"`{name}`")
        return ", ".join(dict.fromkeys(labels))

    def format_provenance(self):
        cells_by_origin = {}
        for name, counts in self.counts_by_cell.items():
            cells_by_origin.setdefault((counts["code"], counts["machine"]), {})[name] = counts
        rows = []
        for origin, cells in cells_by_origin.items():
            run_count, error_count, seconds = (
                sum(counts.get(key, 0) for counts in cells.values()) for key in ("runs", "error", "seconds")
            )
            rows.append([self.format_cell_names(cells), *origin, f"{run_count:,}", error_count, f"{seconds / 60:.1f}"])
        return format_table(["Cells", "Code", "Machine", "Runs", "Runs that raised", "CPU minutes"], rows)

    def format_console_report(self, cell_names):
        """Return the targets that depend on `cell_names`, and those of these cells that have a failure to show."""
        lines = [
            " | ".join(result.format_row())
            for result in self.target_results
            if any(name in cell_names for name in result.target.cell_names)
        ]
        for form in FAULT_FORMS:
            if form.cell_name in cell_names and not self.is_form_on_target(form):
                template = "{}: {} runs, green {}, keep {}, right cause {}, other {}"
                lines.append(template.format(form.cell_name, *self.format_form_cells(form)))
        for name in cell_names:
            prefixes = ["error"]
            if name.startswith(("sound/", "book/")):
                prefixes += [f"{command} {kind} ".lstrip() for command in ("", *COMMANDS) for kind in ("breach", "red")]
            counts = self.counts_by_cell[name]
            if failures := [f"{key} {counts[key]}" for key in counts if key.startswith(tuple(prefixes))]:
                lines.append(f"{name}, of {counts['runs']} runs: {', '.join(failures)}")
        return "\n".join(lines).replace("`", "").replace("**", "")

    def build_substitutions(self):
        """Return the values of the simulation's placeholders in page.md."""
        ks_shares = [
            self.compute_share(design.cell_name, UNCORRECTED_KS)
            for design in SAMPLING_DESIGNS
            if design.event_count == 250
        ]
        min_run_count = min(self.get_run_count(design.cell_name) for design in SAMPLING_DESIGNS)
        max_failing_count = math.ceil(round(MIN_COVERAGE * min_run_count, 6)) - 1
        sizes = [(f"{event_count:,}", event_count) for event_count in SOUND_RUN_COUNTS]
        other_rates = [
            (f"{OTHER_RATE_EVENT_COUNT}, at a rate of {format_percent(rate)}", OTHER_RATE_EVENT_COUNT, rate)
            for rate in OTHER_EVENT_RATES
        ]
        substitutions = {
            "targets": format_table(TARGET_HEADER, [result.format_row() for result in self.target_results]),
            "provenance": self.format_provenance(),
            "planted_faults": self.format_planted_faults(),
            "form_count": len(FAULT_FORMS),
            "on_target_form_count": sum(map(self.is_form_on_target, FAULT_FORMS)),
            "standard_table": self.format_sound_models("sound", [*sizes, *other_rates]),
            "classic_table": self.format_sound_models("classic", sizes),
            "sound_books": self.format_sound_books(),
            "power": self.format_power(),
            "coverage": self.format_coverage(),
            "min_run_count": f"{min_run_count:,}",
            "undercoverage_probability": format_percent(
                stats.binom.cdf(max_failing_count, min_run_count, NOMINAL_COVERAGE)
            ),
            "uncorrected_ks": f"{format_percent(min(ks_shares))} to {format_percent(max(ks_shares))}",
            "max_row_count": f"{MAX_ROW_COUNT:,}",
        }
        for group in ("sound", "classic"):
            for event_count in SOUND_RUN_COUNTS:
                name = format_cell_name(group, event_count)
                substitutions[f"{group}_red_{event_count}"] = self.format_share(name, "status red")
        return substitutions
