"""The appendix on methods."""

from govreport.report.context import ReportContext
from govreport.report.document import Section, Table


def build_methods_section(context: ReportContext) -> Section:
    spec = context.spec
    has_probability = context.scale.has_probability
    is_clustered = any(sample.design_effects.mean_cluster_size > 1 for sample in context.run.samples.values())
    methods: list[tuple[bool, str, str]] = [  # whether each applies, its statistic and its description
        (
            context.model.source == "fitted",
            "Fit",
            "Logistic regression with reference coding. The score test is taken at the intercept-only fit. "
            "AIC and BIC count the intercept. VIF is Fox and Monette's generalised VIF to the power 1 / df.",
        ),
        (
            bool(context.model.scorer.encoders),
            "IV",
            "Σ (g − b) ln(g / b) over the bins' shares g of non-events and b of events. "
            "Under 0.02 is useless, to 0.1 weak, to 0.3 medium, to 0.5 strong, and above that suspicious.",
        ),
        (
            True,
            "c, Gini",
            "c = (concordant + tied / 2) / (D G), with every pair counted. Gini = Somers' D = 2c − 1. The "
            "standard error is DeLong's.",
        ),
        (
            True,
            "KS",
            "The largest gap between the two score distributions, at distinct scores. Its variance there is "
            "F1 (1 − F1) / D + F0 (1 − F0) / G. A largest gap is biased upwards, so its interval reaches a further "
            "2 × SE^(4/3) down. A fall in KS or Gini has the delta method's interval.",
        ),
        (
            True,
            "Rank ordering",
            "Each sample's own deciles, with ties kept together. Neighbours are compared by a "
            "one-sided Fisher test, Holm-adjusted over all pairs. Rates have Wilson intervals.",
        ),
        (
            has_probability,
            "Hosmer-Lemeshow",
            "Σ (O − E)² / (E (1 − E / n)) over g groups formed as in SAS PROC LOGISTIC, on "
            "g − 2 df for the sample that was fitted to and g df for any other. "
            "Misfit = √(max(χ² − df, 0) / Σ E (1 − E / n)).",
        ),
        (
            has_probability,
            "Level and slope",
            "ln(O / E) has standard error √((1 − D / N) / D). The slope is that of a logistic "
            "regression of the outcome on the model's log-odds; the intercept is fitted with the slope held at 1.",
        ),
        (
            True,
            "PSI, CSI",
            "Σ (a − e) ln(a / e) over the development deciles, with a bin to itself for any value that "
            "holds over a tenth of the rows. The interval is that of a noncentral chi-square.",
        ),
        (
            bool(spec.grade),
            "Grades",
            "Jeffreys p = BetaCDF(PD; D + 0.5, N − D + 0.5). Binomial p = P(X ≥ D). The correlated p "
            "averages that tail over the common factor of a one-factor model.",
        ),
        (
            any(sample.segment_search for sample in context.run.samples.values()),
            "Weak segment",
            "Each half proposes its worst slice for calibration and for ranking, after a common recalibration. The "
            "other half gives a one-sided likelihood-ratio p, with Bonferroni's adjustment for the four candidates.",
        ),
        (bool(context.run.challengers), "Challengers", "DeLong's paired two-sided test of c."),
        (
            bool(spec.weight),
            "Weights",
            "Frequency weights count as repeated rows. Sampling weights change the estimates but add "
            "no evidence: variances are design-based, and tests use effective counts.",
        ),
        (
            is_clustered,
            "Clusters",
            "Each variance is multiplied by its design effect, measured by summing the rows' influence "
            "within ids. PSI, CSI and the confusion matrix use the mean cluster size, which is cautious.",
        ),
        (
            bool(spec.date and spec.target.horizon_months),
            "Maturity",
            "A cohort is mature when its last day plus the horizon is "
            "on or before the as-of date. No outcome of an immature cohort is used.",
        ),
    ]
    rows = [[statistic, description] for is_applicable, statistic, description in methods if is_applicable]
    table = Table("Formulas and conventions", ["Statistic", "Method"], rows)
    lead = "N counts rows, D events and G non-events. Intervals are at 95%."
    return Section("methods", "Methods", lead, blocks=[table], appendix=True)
