"""One seeded run of each planted fault of benchmarks/evidence, which measures the same forms over many runs."""

from collections import Counter
from typing import get_args

import pytest
from helpers.fixtures import ROOT

from govreport.checks.recommendation import Cause

with pytest.MonkeyPatch.context() as monkeypatch:
    monkeypatch.syspath_prepend(ROOT / "benchmarks" / "evidence")
    from planted_faults import FAULT_FORMS
    from simulation import create_rng

pytestmark = pytest.mark.filterwarnings("ignore::govreport.Notice")


def test_every_cause_has_at_least_two_forms():
    form_counts = Counter(form.cause for form in FAULT_FORMS)
    assert form_counts.keys() == set(get_args(Cause)) - {"none"}
    assert min(form_counts.values()) >= 2


@pytest.mark.parametrize("form", FAULT_FORMS, ids=lambda form: form.cell_name)
def test_planted_fault_is_reported_with_its_cause(form):
    run = form.run(create_rng(form.cell_name, run_index=0)).record
    assert run.status != "green"
    assert run.recommendation.action != "keep"
    assert run.recommendation.cause == form.cause, run.recommendation.reason
