"""Comparison with the values that SAS and R printed. published.json names the source of each."""

import pytest

_SAS_RELATIVE_ERROR = 2e-4  # SAS stops iterating before it reaches the maximum likelihood


def to_approx(text):
    """Return the printed number `text`, with a tolerance for its rounding and for SAS. An integer must be exact."""
    value = float(text)
    _, _, decimals = text.partition(".")
    tolerance = 0.5 * 10 ** -len(decimals) + _SAS_RELATIVE_ERROR * abs(value) if decimals else 0
    return pytest.approx(value, abs=tolerance)


def assert_association_matches(sample, expected):
    """`expected` is SAS's table "Association of Predicted Probabilities and Observed Responses"."""
    concordance = sample.concordance
    assert {
        "pct_concordant": 100 * concordance.concordant / concordance.pairs,
        "pct_discordant": 100 * concordance.discordant / concordance.pairs,
        "pct_tied": 100 * concordance.tied / concordance.pairs,
        "pairs": concordance.pairs,
        "somers_d": sample.gini_estimate.value,
        "gamma": concordance.gamma,
        "tau_a": concordance.compute_tau_a(sample.labeled_row_count),
        "c": sample.auc,
    } == {name: to_approx(text) for name, text in expected.items()}


def assert_hosmer_lemeshow_groups_match(test, expected):
    assert [group.row_count for group in test.groups] == list(map(int, expected["total"]))
    assert [group.events for group in test.groups] == list(map(int, expected["observed"]))
    assert [group.expected for group in test.groups] == list(map(to_approx, expected["expected"]))


def assert_hosmer_lemeshow_statistic_matches(test, expected):
    assert [test.chi2, test.df, test.p_value] == [to_approx(expected[key]) for key in ("chi2", "df", "p")]
