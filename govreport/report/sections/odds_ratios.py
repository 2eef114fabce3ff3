"""Odds ratios, as a table. Predictors coded as weight of evidence have none."""

import math
from dataclasses import dataclass

from govreport.base_record import Interval
from govreport.formatting import (
    format_number,
    format_significant,
)
from govreport.models.logistic.fit_summary import Coefficient
from govreport.report.context import (
    ReportContext,
)
from govreport.report.document import (
    Cell,
    IntervalHeader,
    NumberCell,
    Table,
)
from govreport.report.level_order import sort_levels_naturally
from govreport.stats.clustered_variance import compute_critical_value

_MAX_TABULATED_EFFECTS = 40
_MAX_ESTIMATE = 1e9  # of a coefficient that is displayed
_MAX_LOG_ODDS_RATIO = 14
_MIN_MULTIPLIER = 1.99  # a smaller odds ratio is described as a percentage
_UNIT_STEP_STD_DEV_RANGE = (0.3, 30)


@dataclass(frozen=True)
class _Effect:
    """The effect of increasing the column of `coefficient` by `step`."""

    coefficient: Coefficient
    step: float

    def compute_odds_ratio(self, z_score: float | None = None) -> float:
        """Return the odds ratio at the estimate, or `z_score` standard errors from it."""
        estimate = self.coefficient.estimate
        if z_score is not None:
            estimate += z_score * self.coefficient.std_error
        log_odds_ratio = estimate * self.step
        if math.isnan(log_odds_ratio):
            return log_odds_ratio
        return math.exp(min(max(log_odds_ratio, -_MAX_LOG_ODDS_RATIO), _MAX_LOG_ODDS_RATIO))


def build_odds_ratio_table(context: ReportContext) -> Table:
    effects, note = _select_effects(context)
    rows: list[list[Cell]] = [
        [
            _format_effect_term(context, effect),
            NumberCell(effect.compute_odds_ratio(), "odds", _compute_interval(context, effect)),
            _describe_effect(context, effect),
        ]
        for effect in effects
    ]
    header = ["Term", IntervalHeader("Odds ratio"), "Odds, all else equal"]
    return Table("Odds ratios in words", header, rows, note)


def _select_effects(context: ReportContext) -> tuple[list[_Effect], str]:
    """Return the largest effects in display order, and a note on those that are omitted."""
    if context.spec.is_probit:
        return [], ""
    coefficients = context.model.coefficients
    interacting_names = {name for item in coefficients if "*" in item.predictor for name in item.predictor.split("*")}
    all_effects = [
        _create_effect(context, coefficient)
        for name, encoder in context.model.scorer.encoders.items()
        if name not in interacting_names and encoder.coding != "woe"
        for coefficient in sort_levels_naturally(
            (item for item in coefficients if item.predictor == name), key=lambda item: _get_level_label(context, item)
        )
        if 0 < abs(coefficient.estimate) < _MAX_ESTIMATE
    ]
    largest_effects = sorted(all_effects, key=lambda effect: -abs(effect.coefficient.estimate * effect.step))
    sentences = []
    if len(all_effects) > _MAX_TABULATED_EFFECTS:
        sentences.append(f"The {_MAX_TABULATED_EFFECTS} largest of {len(all_effects)} effects are shown.")
    if interacting_names:
        sentences.append("Predictors in an interaction have no single odds ratio, and are omitted.")
    return sorted(largest_effects[:_MAX_TABULATED_EFFECTS], key=all_effects.index), " ".join(sentences)


def _get_level_label(context: ReportContext, coefficient: Coefficient) -> str:
    return context.get_level_label(coefficient.predictor, coefficient.level or "")


def _format_effect_term(context: ReportContext, effect: _Effect) -> str:
    return context.format_term(effect.coefficient.predictor, effect.coefficient.level)


def _compute_interval(context: ReportContext, effect: _Effect) -> Interval:
    margin = compute_critical_value(context.model.few_cluster_count)
    return effect.compute_odds_ratio(-margin), effect.compute_odds_ratio(margin)


def _create_effect(context: ReportContext, coefficient: Coefficient) -> _Effect:
    """Use a step of 1, or a power of ten near the predictor's standard deviation if that is far from 1."""
    encoder = context.model.scorer.encoders[coefficient.predictor]
    if coefficient.level is not None:
        return _Effect(coefficient, 1)
    if encoder.transform:
        return _Effect(coefficient, math.log(2))
    min_std_dev, max_std_dev = _UNIT_STEP_STD_DEV_RANGE
    step = 1.0
    if encoder.std_dev > 0 and not min_std_dev < encoder.std_dev < max_std_dev:
        step = 10.0 ** math.floor(math.log10(encoder.std_dev) + 0.3)
    return _Effect(coefficient, step)


def _format_step(step: float) -> str:
    return format_number(step, "count") if step >= 1 else format_significant(step)


def _describe_odds_change(odds_ratio: float) -> str:
    if odds_ratio >= _MIN_MULTIPLIER:
        return f"{format_number(odds_ratio, 'amount' if odds_ratio < 100 else 'count')} times as high"
    percentage = min(abs(odds_ratio - 1) * 100, 99.9)
    decimals = 0 if 2 <= percentage < 99 else 1
    return f"{percentage:.{decimals}f}% {'higher' if odds_ratio > 1 else 'lower'}"


def _describe_effect(context: ReportContext, effect: _Effect) -> str:
    name = effect.coefficient.predictor
    encoder = context.model.scorer.encoders[name]
    odds_ratio = effect.compute_odds_ratio()
    change = _describe_odds_change(odds_ratio)
    if effect.coefficient.level is not None:
        conjunction = "as" if odds_ratio >= _MIN_MULTIPLIER else "than"
        if encoder.coding == "value":
            return f"{change} {conjunction} for a recorded value"
        if context.model.source == "fitted":
            return f"{change} {conjunction} for “{context.get_level_label(name, encoder.reference or '')}”"
        return f"{change} {conjunction} for the reference level"
    if encoder.transform:
        return f"{change} for each doubling of {'the value' if encoder.transform == 'log' else 'one plus the value'}"

    predictor = context.spec.predictors.get(name)
    unit = (predictor and predictor.unit) or "unit"
    if effect.step == 1:
        return f"{change} for each additional {unit}"
    return f"{change} for each increase of {_format_step(effect.step)}{'' if unit == 'unit' else f' ({unit})'}"
