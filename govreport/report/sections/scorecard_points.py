"""The scorecard table: the share, event rate, weight of evidence and points of each bin."""

from govreport.base_record import divide_or_nan
from govreport.formatting import format_sentence
from govreport.models.linear import LinearModel
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.report.context import ReportContext
from govreport.report.document import Cell, NumberCell, Table
from govreport.report.level_order import sort_levels_naturally
from govreport.report.points_allocation import compute_scorecard_points


def build_scorecard_table(context: ReportContext) -> Table | None:
    """Return the table of a scorecard, or of a converged equation that has `scaling` or weights of evidence."""
    scorer, spec = context.model.scorer, context.spec
    if not isinstance(scorer, LinearModel) or context.model.converged is False:
        return None
    if spec.is_probit:  # its terms do not add up to log-odds or to points
        return None
    has_points = bool(spec.scorecard or spec.scaling)
    if not has_points and all(scorer.encoders[name].coding != "woe" for name in scorer.equation.predictors):
        return None

    allocation = compute_scorecard_points(scorer, None if spec.scorecard else spec.scaling)
    base_label, unit = ("Base points", "Points") if has_points else ("Intercept", "Log-odds")

    def build_points_cell(points: float) -> NumberCell:
        return NumberCell(points, "ratio" if has_points else "stat")

    rows: list[list[Cell]] = [[base_label, "", "", "", "", build_points_cell(allocation.base_points)]]
    for term, points_by_level in allocation.points_by_term.items():
        encoder = scorer.encoders.get(term)  # None for an interaction
        levels = list(points_by_level)
        if encoder and encoder.binning.cuts is None:
            levels = sort_levels_naturally(levels)
        for index, level in enumerate(levels):
            label, points = context.get_column_label(term) if index == 0 else "", points_by_level[level]
            if level is None:
                rows.append([label, _describe_unit(encoder), "", "", "", NumberCell(points, "estimate")])
                continue
            statistics = _build_level_cells(context, encoder, level) if encoder else ["", "", ""]
            rows.append([label, context.get_level_label(term, level), *statistics, build_points_cell(points)])

    total = "The score is the base points plus the points" if has_points else "The log-odds are the intercept plus that"
    note = (
        f"{total} of each predictor. Shares and rates are those of {context.describe_sample(context.baseline.name)}, "
        f"and are withheld for a bin of fewer than {context.run.policy.min_cell_rows} observations. "
        f"WoE is positive where the {context.event.rate} is below average."
    )
    header = ["Predictor", "Bin", "Share", format_sentence(context.event.rate).removesuffix("."), "WoE", unit]
    return Table("Scorecard", header, rows, note)


def _describe_unit(encoder: PredictorEncoder | None) -> str:
    if encoder is None:
        return "per unit of the product"
    return {None: "per unit", "log": "per unit of ln(x)", "log1p": "per unit of ln(1 + x)"}[encoder.transform]


def _build_level_cells(context: ReportContext, encoder: PredictorEncoder, level: str) -> list[Cell]:
    """Return the share, event rate and WoE of `level`. The WoE is the model's own if it has one, or else observed."""
    share = rate = woe = None
    if profile := context.baseline.sample.profiles.get(encoder.name):
        bin_indices = [index for index in encoder.find_bins(level) if profile.scored_rows[index]]
        row_count = sum(profile.scored_rows[index] for index in bin_indices)
        if round(row_count, 6) >= context.run.policy.min_cell_rows:
            share = divide_or_nan(row_count, sum(profile.scored_rows))
            rate = divide_or_nan(sum(profile.scored_events[index] for index in bin_indices), row_count)
            woe = profile.woe[bin_indices[0]] if len(bin_indices) == 1 else None
    if encoder.coding == "woe":
        woe = encoder.woe[encoder.levels.index(level)]
    return [NumberCell(share, "percent"), NumberCell(rate, "percent"), NumberCell(woe, "stat")]
