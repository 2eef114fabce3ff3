"""Control totals apply to a sample's source as read, and to no later extract."""

import pyarrow as pa
import pytest
from helpers.fixtures import AS_OF, SPEC, make_loan_frame

import govreport
from govreport.errors import InputError

# 100 events, and the sum of 0.25, 0.50, ..., 100.00, which is 0.25 * 400 * 401 / 2.
LOANS = make_loan_frame(400).assign(bad=[0, 0, 0, 1] * 100, balance=[number / 4 for number in range(1, 401)])
TOTALS = {"rows": 400, "events": 100, "sums": {"balance": 20_050}}


def validate_with_totals(source, totals):
    spec = SPEC | {"where": {"x": {"above": -1}}, "samples": {"dev": {"totals": totals}}}
    return govreport.validate(spec, source, as_of=AS_OF)


def test_totals_precede_filters_and_do_not_apply_to_a_review():
    baseline = validate_with_totals(LOANS, TOTALS)
    [input_file] = baseline.record.manifest.inputs
    assert input_file.read["control totals"] == "matched for rows, events, sum of balance"
    review = govreport.review(baseline, {"dev": make_loan_frame(300, seed=1)}, as_of=AS_OF)
    assert "control totals" not in review.record.manifest.inputs[0].read


@pytest.mark.parametrize(
    ("totals", "expected_message"),
    [
        ({"rows": 408}, "rows: expected 408, read 400"),
        ({"events": 0}, "events: expected 0, read 100"),
        ({"sums": {"balance": 20_050.01}}, "expected 20,050.01, read 20,050"),
        ({"sums": {"absent": 1}}, "no column 'absent'"),
        ({}, "no control total"),
    ],
)
def test_mismatch_reports_both_figures(totals, expected_message):
    with pytest.raises(InputError, match=expected_message):
        validate_with_totals(LOANS, totals)


def test_review_compares_each_extract_with_its_own_totals():
    baseline = govreport.validate(SPEC, make_loan_frame(300, seed=1), as_of=AS_OF)
    review = govreport.review(baseline, pa.table(LOANS).to_reader(), totals=TOTALS, as_of=AS_OF)
    assert "control totals" in review.record.manifest.inputs[0].read
    with pytest.raises(InputError, match="expected 400, read 399"):
        govreport.review(baseline, LOANS[1:], totals=TOTALS, as_of=AS_OF)
    extracts = {"2025": LOANS, "2026": LOANS[1:]}
    with pytest.raises(InputError, match="expected 400, read 399"):
        govreport.review(baseline, extracts, totals={2025: TOTALS, "2026": TOTALS}, as_of=AS_OF)
    with pytest.raises(InputError, match="under its name: 2025, 2026"):
        govreport.review(baseline, extracts, totals=TOTALS, as_of=AS_OF)
    with pytest.raises(InputError, match="row"):
        govreport.review(baseline, extracts, totals={"2025": {"row": 1}}, as_of=AS_OF)


def test_csv_truncated_inside_its_last_number(tmp_path):
    path = tmp_path / "dev.csv"
    path.write_text(LOANS.to_csv(index=False).removesuffix("0.0\n") + "\n")
    with pytest.raises(InputError, match="expected 20,050, read 19,960") as raised:
        validate_with_totals(path, TOTALS)
    assert raised.value.code == "control_total_mismatch"
