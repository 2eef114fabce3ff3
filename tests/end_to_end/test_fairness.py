"""Fairness from the spec to the report."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import (
    MetricFrame,
    demographic_parity_ratio,
    false_negative_rate,
    false_positive_rate,
    selection_rate,
)
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import govreport
from govreport.data import batch
from govreport.evaluation.fairness_records import SMALL_GROUPS
from govreport.report.builder import build_document
from govreport.report.portfolio import build_portfolio_document

AS_OF = "2025-01-15"
PLAIN_SPEC = {"model": "Loans", "target": "default", "score": {"column": "pd", "kind": "probability"}, "cutoff": 0.2}
SPEC = PLAIN_SPEC | {"fairness": {"attributes": {"group": {"reference": "a"}}}}
DECISION_SPEC = PLAIN_SPEC | {
    "fairness": SPEC["fairness"] | {"decision": {"column": "decision", "favourable": "approved"}}
}


def make_frame(seed, shift=0.8, row_count=4000, groups="ab", start_date="2023-01-01"):
    """Return calibrated scores. `shift` raises the risk of group b through `debt`."""
    rng = np.random.default_rng(seed)
    group = rng.choice(list(groups), row_count)
    debt, age = rng.normal(size=row_count) + shift * (group == "b"), rng.normal(size=row_count)
    probability = expit(-2 + debt + 0.8 * age)
    return pd.DataFrame(
        {
            "group": group,
            "debt": debt,
            "age": age,
            "pd": probability,
            "default": (rng.random(row_count) < probability).astype(int),
            "decision": np.where(probability < 0.3, "approved", "declined"),
            "weight": rng.integers(1, 4, row_count),
            "opened": pd.Timestamp(start_date) + pd.to_timedelta(rng.integers(0, 89, row_count), "D"),
        }
    )


def validate_frames(dev, spec=SPEC, **options):
    return govreport.validate(spec, dev=dev, as_of=AS_OF, **options)


def get_comparison(results, sample_name="dev"):
    [comparison] = results.record.samples[sample_name].fairness
    return comparison


def list_checks(results, check_id="adverse_impact"):
    return [check for check in results.record.checks if check.id == check_id]


@pytest.fixture(scope="module")
def breach():
    return validate_frames(make_frame(0), oot=make_frame(1))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_figures_match_fairlearn(is_weighted):
    frame = make_frame(0)
    weights = frame.weight if is_weighted else np.ones(len(frame))
    results = validate_frames(
        frame, SPEC | {"weight": {"column": "weight", "kind": "sampling"}} if is_weighted else SPEC
    )
    metrics = {"selection": selection_rate, "fpr": false_positive_rate, "fnr": false_negative_rate}
    expected = MetricFrame(
        metrics=metrics,
        y_true=frame.default,
        y_pred=(frame.pd >= 0.2).astype(int),
        sensitive_features=frame.group,
        sample_params={name: {"sample_weight": weights} for name in metrics},
    ).by_group
    comparison = get_comparison(results)
    assert comparison.adverse_impact_ratio == pytest.approx(
        demographic_parity_ratio(frame.default, frame.pd < 0.2, sensitive_features=frame.group, sample_weight=weights)
    )
    assert comparison.marginal_effect == pytest.approx(100 * (expected.selection.b - expected.selection.a))
    for level, group in results.record.samples["dev"].protected_attributes["group"].groups.items():
        rows = frame.group == level
        assert group.false_positives.rate == pytest.approx(expected.fpr[level])
        assert group.false_negatives.rate == pytest.approx(expected.fnr[level])
        expected_auc = roc_auc_score(frame.default[rows], frame.pd[rows], sample_weight=weights[rows])
        assert group.auc.value == pytest.approx(expected_auc)


def test_boston_hmda_matches_reference_values(public_data_directory):
    expected = json.loads((public_data_directory / "reference_values.json").read_text())["boston_hmda"]["computed"]
    spec = {
        "model": "Boston",
        "target": {"column": "deny", "event": "yes"},
        "predictors": {"pirat": "numeric", "afam": "categorical"},
        "fairness": {"attributes": {"afam": {"reference": "no"}}, "decision": {"column": "deny", "favourable": "no"}},
    }
    results = validate_frames(public_data_directory / "boston_hmda.csv", spec)
    comparison = get_comparison(results)
    assert comparison.adverse_impact_ratio == pytest.approx(expected["air"])
    assert comparison.adverse_impact_p == pytest.approx(expected["fisher_p"], rel=1e-6, abs=0)
    assert [check.status for check in list_checks(results)] == ["red"]
    assert [check.subject for check in list_checks(results, "protected_input")] == ["afam"]


def test_standardised_difference_uses_the_deviation_of_all_rows():
    frame = make_frame(0)
    frame.loc[:399, "group"] = None
    results = validate_frames(frame)
    means = frame.groupby("group").pd.mean()
    assert get_comparison(results).standardised_mean_difference == pytest.approx((means.b - means.a) / frame.pd.std())
    assert results.record.samples["dev"].protected_attributes["group"].unknown_share == pytest.approx(0.1)


def test_breach_has_its_own_cause_in_every_format(breach, tmp_path):
    assert (breach.status, breach.recommendation) == ("red", "investigate")
    assert breach.record.recommendation.cause == "group_disparity"
    assert {finding.cause for finding in breach.record.findings if finding.check == "adverse_impact"} == {
        "group_disparity"
    }
    breach.write(tmp_path, formats=["html", "xlsx"])
    html = next(tmp_path.glob("*.html")).read_text()
    assert "never a legal finding" in html
    assert "Disparity between groups" in html
    with zipfile.ZipFile(io.BytesIO(next(tmp_path.glob("*.xlsx")).read_bytes())) as workbook:
        assert b"Fairness" in workbook.read("xl/workbook.xml")


def test_topic_is_absent_unless_the_spec_asks_for_it(breach):
    plain = validate_frames(make_frame(0), PLAIN_SPEC, oot=make_frame(1)).record
    assert "airness" not in repr(build_document(plain))
    as_of = plain.as_of
    assert "Fairness" not in repr(build_portfolio_document([plain], as_of))
    assert "Fairness" in repr(build_portfolio_document([breach.record], as_of))


def test_many_equal_groups_raise_no_breach():
    results = validate_frames(make_frame(2, shift=0, groups="abcdefghijklmnopqrst"))
    assert len(list_checks(results)) == 19
    assert not any(check.is_breach for check in results.record.list_checks("fairness"))


def test_gap_must_be_significant_and_large():
    [small_gap] = list_checks(validate_frames(make_frame(3, shift=0.12, row_count=30_000)))
    assert small_gap.p_value < 0.001
    assert small_gap.status == "green"
    frame = make_frame(0).assign(group="a", decision="approved")
    frame.loc[:999, "decision"] = "declined"
    frame.loc[996:1003, "group"] = "b"
    [unproven_gap] = list_checks(validate_frames(frame, DECISION_SPEC))
    assert unproven_gap.value < 0.8
    assert unproven_gap.status == "not_assessed"


def test_favourable_event_reverses_the_decision():
    frame = make_frame(0)
    results = validate_frames(frame, SPEC | {"fairness": SPEC["fairness"] | {"event_is_favourable": True}})
    rates = (frame.pd >= 0.2).groupby(frame.group).mean()
    assert get_comparison(results).adverse_impact_ratio == pytest.approx(rates.b / rates.a)
    assert list_checks(results, "score_disparity")[0].value < 0


def test_decisions_include_rows_without_a_score():
    frame = make_frame(0)
    frame.loc[frame.decision == "declined", ["pd", "default"]] = np.nan
    rates = (frame.decision == "approved").groupby(frame.group).mean()
    assert get_comparison(validate_frames(frame, DECISION_SPEC)).adverse_impact_ratio == pytest.approx(
        rates.b / rates.a
    )


def test_repeated_rows_of_an_account_add_no_evidence():
    frame = make_frame(0, row_count=1000).reset_index(names="account")
    panel = pd.concat([frame.assign(pd=frame.pd * (1 - index * 1e-6)) for index in range(4)])
    expected, actual = (get_comparison(validate_frames(rows, SPEC | {"id": "account"})) for rows in (frame, panel))
    assert actual.adverse_impact_interval == pytest.approx(expected.adverse_impact_interval)


def test_frequency_weights_equal_repeated_rows():
    frame = make_frame(0, row_count=1000)
    weighted = get_comparison(validate_frames(frame, SPEC | {"weight": {"column": "weight", "kind": "frequency"}}))
    repeated = frame.loc[frame.index.repeat(frame.weight)]
    offsets = repeated.groupby(level=0).cumcount() * 1e-6  # exact copies would be detected as duplicates
    expected = get_comparison(validate_frames(repeated.assign(pd=repeated.pd * (1 - offsets))))
    assert weighted.adverse_impact_interval == pytest.approx(expected.adverse_impact_interval)
    assert weighted.standardised_mean_difference == pytest.approx(expected.standardised_mean_difference, rel=1e-5)


def test_proxy_is_found_whatever_the_row_order_and_batching(monkeypatch):
    frame = make_frame(0, shift=1.5)
    spec = {key: SPEC[key] for key in ("model", "target", "fairness")}
    spec["equation"] = {"intercept": -2, "coefficients": {"debt": 1, "age": 0.8}}
    results = validate_frames(frame, spec)
    attribute = results.record.samples["dev"].protected_attributes["group"]
    aucs = {proxy.predictor: proxy.auc.value for proxy in attribute.groups["b"].proxies}
    expected_auc = roc_auc_score(frame.group == "b", frame.debt)
    assert aucs == pytest.approx({"debt": expected_auc, "age": 0.5, None: expected_auc}, abs=0.025)
    assert [check.status for check in list_checks(results, "proxy_input")] == ["amber"]
    assert "group" not in results.record.model.scorer.encoders
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 700)
    assert validate_frames(frame[::-1], spec).record.samples["dev"].protected_attributes["group"] == attribute


def test_monitored_attribute_is_not_reported_as_an_input():
    spec = {key: SPEC[key] for key in ("model", "target", "fairness")} | {"predictors": {"group": "categorical"}}
    spec["equation"] = {"intercept": -2, "coefficients": {"debt": 1, "age": 0.8}}
    assert not list_checks(validate_frames(make_frame(0), spec), "protected_input")


def test_miscalibrated_group_is_found():
    frame = make_frame(4, shift=0, row_count=8000)
    frame.loc[frame.group == "b", "pd"] *= 0.5
    [check] = list_checks(validate_frames(frame), "group_calibration")
    assert check.status == "red"
    assert check.interval[0] < 2 < check.interval[1]


@pytest.mark.parametrize(("levels", "expected_groups"), [(["Zanzibar"], 2), (["Zanzibar", "Quux"] * 3, 3)])
def test_small_groups_are_pooled_and_unnamed(levels, expected_groups):
    frame = make_frame(0)
    frame.loc[: len(levels) - 1, "group"] = levels
    results = validate_frames(frame)
    assert "anzibar" not in json.dumps(results.to_dict())
    groups = results.record.samples["dev"].protected_attributes["group"].groups
    assert list(groups) == ["a", "b", SMALL_GROUPS][:expected_groups]
    assert sum(group.outcomes.total for group in groups.values()) == len(frame)


def test_group_of_few_accounts_is_small():
    frame = make_frame(0).reset_index(names="account")
    frame.loc[:19, ["group", "account"]] = ["Zanzibar", 1]
    assert "anzibar" not in json.dumps(validate_frames(frame, SPEC | {"id": "account"}).to_dict())


def test_review_with_a_higher_minimum_conceals_earlier_groups():
    frame = make_frame(0)
    frame.loc[:11, ["group", "pd"]] = ["Zanzibar", 0.9]
    baseline = validate_frames(frame)
    review = govreport.review(baseline, make_frame(1), as_of="2025-04-15", policy={"min_cell_rows": 30})
    assert "anzibar" not in json.dumps(review.to_dict())


@pytest.mark.parametrize(
    "changes", [{"attributes": {"decision": "aproved"}}, {"decision": {"column": "decision", "favourable": "aproved"}}]
)
def test_unknown_level_is_rejected_with_the_closest_name(changes):
    with pytest.raises(govreport.InputError, match="Did you mean 'approved'") as error:
        validate_frames(make_frame(0), SPEC | {"fairness": SPEC["fairness"] | changes})
    assert error.value.code == "unknown_level"


def test_development_sample_may_lack_the_attribute():
    results = validate_frames(make_frame(0, shift=0).drop(columns="group"), oot=make_frame(1, shift=0))
    assert results.record.get_topic_status("fairness") == "green"


def test_review_adds_up_the_parts_of_a_cohort():
    results = validate_frames(make_frame(0, shift=0), SPEC | {"date": "opened"})
    frame = make_frame(1, start_date="2024-10-01")
    for is_first in (True, False):
        results = govreport.review(results, frame[(frame.opened < "2024-11-01") == is_first], as_of=AS_OF)
    actual, expected = get_comparison(results, "2024Q4"), get_comparison(validate_frames(frame))
    assert actual.adverse_impact_interval == pytest.approx(expected.adverse_impact_interval)
    assert actual.standardised_mean_difference == pytest.approx(expected.standardised_mean_difference)
    assert results.record.get_topic_status("fairness") == "red"
    assert "fairness" in [section.key for section in build_document(results.record).sections]
