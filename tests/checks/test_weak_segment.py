import numpy as np
import pandas as pd
import pytest
from scipy import special

import govreport
from govreport.data import batch
from govreport.evaluation.segment_bins import compute_rounded_cuts
from govreport.report.builder import build_document
from govreport.report.finding_items import list_finding_items

SPEC = {
    "model": "Vendor",
    "target": "bad",
    "score": {"column": "pd", "kind": "probability"},
    "predictors": {"age": "numeric", "income": "numeric", "channel": "categorical"},
}


def draw_loans(seed, distort=lambda loans, log_odds: log_odds, row_count=8_000):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-2.2, 1, row_count)
    loans = pd.DataFrame(
        {
            "pd": special.expit(log_odds),
            "age": rng.integers(21, 71, row_count),
            "income": rng.lognormal(10, 0.5, row_count),
            "channel": rng.choice(["branch", "broker", "online"], row_count),
        }
    )
    return loans.assign(bad=(rng.random(row_count) < special.expit(distort(loans, log_odds))).astype(int))


def plant_segment(loans, log_odds):
    return log_odds + np.log(3) * ((loans.age <= 35) & (loans.channel == "broker"))


def run_search(loans, spec=SPEC, **options):
    run = govreport.validate(spec, oot=loans, **options).record
    [check] = [check for check in run.checks if check.id == "weak_segment"]
    return run, check


def test_planted_segment_is_named_on_page_one():
    run, check = run_search(draw_loans(0, plant_segment), dev=draw_loans(1))
    assert check.status == "amber"
    assert check.subject.startswith("age ≤ 3") and check.subject.endswith("channel “broker”")
    assert check.value == pytest.approx(3, rel=0.3)
    assert run.recommendation.cause == "misspecification"
    assert list_finding_items(run)[0].title == f"Weak segment: {check.subject}"
    assert check.summary in [getattr(block, "text", "") for block in build_document(run).sections[0].blocks]


def test_segment_without_ranking_is_found():
    run, check = run_search(draw_loans(0, lambda loans, log_odds: np.where(loans.channel == "online", -1.9, log_odds)))
    assert (check.status, check.subject) == ("amber", "channel “online”")
    assert run.samples["oot"].segment_search.segment.weakness == "ranking"


def test_odds_ratio_refers_to_the_event_when_it_is_the_majority():
    loans = draw_loans(0, plant_segment)
    _, check = run_search(loans.assign(pd=1 - loans.pd, bad=1 - loans.bad))
    assert check.status == "amber"
    assert check.value == pytest.approx(1 / 3, rel=0.3)


def test_points_on_a_nonlinear_scale_are_searched_without_making_calibration_green():
    spec = SPEC | {"score": {"column": "pd", "kind": "points", "higher_is": "riskier"}}
    assert run_search(draw_loans(0, plant_segment), spec)[1].status == "amber"
    assert run_search(draw_loans(0), spec)[0].get_topic_status("calibration") == "not_assessed"


@pytest.mark.parametrize("design", ["level shift", "panel", "few distinct rows"])
def test_sound_segments_rarely_breach(design):
    def is_breached(seed):
        loans, spec = draw_loans(seed, lambda loans, log_odds: log_odds + 0.7, 2_000), SPEC
        if design == "panel":
            months = [loans.assign(id=loans.index, income=loans.income + month) for month in range(4)]
            loans, spec = pd.concat(months), SPEC | {"id": "id"}
        elif design == "few distinct rows":
            loans = loans.assign(pd=np.where(loans.pd > 0.1, 0.2, 0.05), age=loans.age // 25, income=1)
        return run_search(loans, spec)[1].is_breach

    assert sum(map(is_breached, range(12))) <= 1


@pytest.mark.parametrize("keys", [{}, {"id": "id"}])
def test_result_is_independent_of_row_order_and_batching(keys, monkeypatch):
    loans = draw_loans(0, plant_segment).assign(id=lambda frame: frame.index // 2)
    _, expected = run_search(loans, SPEC | keys)
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 1_500)
    _, check = run_search(loans.sample(frac=1, random_state=0), SPEC | keys)
    assert (check.subject, check.value) == (expected.subject, pytest.approx(expected.value))


def test_segment_of_few_accounts_is_not_named():
    loans = draw_loans(0, lambda loans, log_odds: log_odds + 2 * (loans.index < 400))
    is_planted = loans.index < 400
    loans = loans.assign(channel=loans.channel.mask(is_planted, "private"))
    assert run_search(loans)[1].subject == "channel “private”"
    loans["id"] = np.where(is_planted, loans.index % 4, loans.index)
    assert "private" not in (run_search(loans, SPEC | {"id": "id"})[1].subject or "")


def test_sample_with_few_events_is_not_green():
    _, check = run_search(draw_loans(0, row_count=400))
    assert check.status == "info"
    assert "at least 100" in check.reason


def test_cuts_are_round_numbers():
    values = np.linspace(1.2345, 1001.2345, 2_001)
    assert compute_rounded_cuts(values, np.ones(2_001)) == [50, 100, 200, 300, 400, 500, 600, 700, 800, 900, 950]
