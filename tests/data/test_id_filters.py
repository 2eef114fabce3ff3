"""A filter on the id is applied, stored and reproduced without its values."""

from datetime import date

import govreport
from govreport.config.model_spec import Spec
from govreport.evaluation.records import ExclusionCount
from govreport.results.disclosure.earlier_runs import protect_earlier_run
from tests.results.test_disclosure import SPEC, make_frame, plant_rows, read_outputs, validate_frame

FILTERED_SPEC = SPEC | {
    "where": {"loan_id": {"not": ["ID-PLANTED", "ID-ABSENT"]}},
    "samples": {"dev": {"where": {"loan_id": {"not": "L0-777"}}}},
}


def test_filtered_ids_are_excluded_and_in_no_output(tmp_path):
    baseline = validate_frame(plant_rows(make_frame(0, "2023-01-01", 365), "2023-05-05"), FILTERED_SPEC)
    extract = plant_rows(make_frame(1, "2024-01-01", 91), "2024-02-02")
    review = govreport.review(baseline, extract, as_of=date(2024, 4, 5), spec=FILTERED_SPEC)
    text = read_outputs(baseline, tmp_path, ["html", "json"]) + review.record.model_dump_json()
    assert (baseline.record.samples["dev"].rows_used, review.record.samples["2024Q1"].rows_used) == (799, 800)
    assert govreport.review(baseline, extract, as_of=date(2024, 4, 5)).record.samples["2024Q1"].rows_used == 800
    assert "loan_id is not among 2 listed ids" in text
    assert not any(value in text for value in ("ID-PLANTED", "ID-ABSENT", "L0-777"))
    assert not review.record.previous.spec_changes


def test_ids_of_a_format_1_run_are_not_copied():
    run = validate_frame(make_frame(0, "2023-01-01", 365)).record
    waterfall = [ExclusionCount(reason="filter", subject="loan_id is not ID-PLANTED or ID-ABSENT", row_count=1)]
    run = run.replace_fields(
        status_rules_version=1,
        spec=Spec.model_validate(FILTERED_SPEC),
        baseline=run.baseline.replace_fields(sample=run.baseline.sample.replace_fields(waterfall=waterfall)),
    )
    assert "ID-PLANTED" not in protect_earlier_run(run, 5).model_dump_json()
