"""The stored results of scoring perturbed copies of a sample's rows.

A mean prediction is a probability or, if the model has none, a display score.
"""

from govreport.base_record import NAN, Interval, NullableFloat, Record
from govreport.stats.inference import Estimate


class Importance(Record):
    """The fall in AUC when `predictor` is permuted."""

    predictor: str
    value: NullableFloat
    interval: Interval


class Reversal(Record):
    """The largest move of an effect curve against the declared sign."""

    size: Estimate  # in standard deviations of the score
    start_index: int  # into `EffectCurve.grid`
    end_index: int


class EffectCurve(Record):
    """Partial dependence: the mean prediction when every row has one value of the input."""

    grid: list[float] = []  # of a numeric input
    levels: list[str] = []  # of a categorical input
    means: list[NullableFloat]
    reversal: Reversal | None = None  # None without a declared sign


class Sensitivity(Record):
    """The change in the mean prediction under changes to one input. NaN if the changed rows have no score."""

    shock: NullableFloat = NAN  # in the input's unit; NaN for a categorical or binary input
    after_decrease: NullableFloat = NAN
    after_increase: NullableFloat = NAN
    when_missing: NullableFloat = NAN


class ScenarioResult(Record):
    mean_before: NullableFloat  # both means are over the rows that the scenario leaves with a score
    mean_after: NullableFloat
    unscored_share: NullableFloat


class Robustness(Record):
    """The falls in AUC under corrupted inputs. A fall is undefined if no input can be corrupted in that way."""

    noise: Estimate = Estimate()
    missing: Estimate = Estimate()


class Explanation(Record):
    row_count: int  # the distinct rows from which the copies were drawn
    mean_prediction: NullableFloat
    curves: dict[str, EffectCurve]
    sensitivities: dict[str, Sensitivity]
    scenarios: dict[str, ScenarioResult]
    robustness: Robustness | None  # None without both outcomes


class ExplanationResult(Record):
    """Fields of `SampleResult`, which inherits them."""

    importance: list[Importance] = []  # largest first
    explanation: Explanation | None = None
