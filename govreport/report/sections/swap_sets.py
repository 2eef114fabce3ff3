"""The swap sets of the model against each challenger."""

from collections.abc import Iterator

from govreport.base_record import divide_or_nan
from govreport.evaluation.records import SwapSet, SwapSets
from govreport.report.context import ReportContext, SamplesByName
from govreport.report.cutoff_use import get_cutoff_use
from govreport.report.document import Cell, DocumentElement, NumberCell, Paragraph, Table
from govreport.report.score_wording import capitalize_first_letter


def iter_swap_set_elements(context: ReportContext, samples: SamplesByName) -> Iterator[DocumentElement]:
    """Compare each challenger on the last sample to which it was not fitted."""
    latest_by_challenger = {
        challenger_name: (sample_name, challenger.swap_sets)
        for sample_name, sample in samples.items()
        for challenger_name, challenger in sample.challengers.items()
        if not challenger.is_training_sample and challenger_name in context.spec.challengers
    }
    for challenger_name, (sample_name, swap_sets) in latest_by_challenger.items():
        comparison = f"against {challenger_name} in {context.describe_sample(sample_name)}"
        if swap_sets:
            yield _build_table(context, comparison, swap_sets)
        else:
            yield Paragraph(
                f"The swap sets {comparison} are not shown: a set is too small to be described, or was not computed."
            )


def _build_table(context: ReportContext, comparison: str, swap_sets: SwapSets) -> Table:
    # A credit model accepts the rows that it does not flag. Any other model selects those that it flags.
    sets = [swap_sets.both, swap_sets.model_only, swap_sets.challenger_only, swap_sets.neither]
    verb, rate_name = "Selected", "selection rate"
    if get_cutoff_use(context.spec) == "approval":
        sets, verb, rate_name = sets[::-1], "Accepted", "approval rate"
    common, model_only, challenger_only, _ = sets
    total_row_count = sum(item.row_count for item in sets)

    def build_row(label: str, *items: SwapSet) -> list[Cell]:
        row_count, events = sum(item.row_count for item in items), sum(item.events for item in items)
        return [
            f"{verb} by {label}",
            NumberCell(row_count, "count"),
            NumberCell(row_count / total_row_count, "percent"),
            NumberCell(events, "count"),
            NumberCell(divide_or_nan(events, row_count), "rate"),
        ]

    labels = ["both", "the model only (swap-out)", "the challenger only (swap-in)", "neither"]
    rows = [
        *map(build_row, labels, sets, strict=True),
        build_row("the model, in total", common, model_only),
        build_row("the challenger, in total", common, challenger_only),
    ]
    event_labels = map(capitalize_first_letter, (context.event.plural, context.event.rate))
    note = (
        f"The model's cut-off is {context.build_score_cell(context.baseline.cutoff).text}. "
        f"That of the challenger gives the same {rate_name}, as nearly as tied scores allow."
    )
    return Table(f"Swap sets {comparison}", ["Set", "Observations", "Share", *event_labels], rows, note)
