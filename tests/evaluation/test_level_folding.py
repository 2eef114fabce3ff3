"""Spellings of a level, SAS tags and a cut-off in points, from the data to the report."""

import re

import numpy as np
import pyarrow as pa
import pytest
import yaml
from helpers.comparison import EQUATION_SPEC, MINIMAL_SPEC, SCALING, find_differences, run_validation, to_points
from helpers.fixtures import AS_OF, SPEC, make_loan_frame
from pytest import approx
from scipy.special import logit

import govreport
from govreport.data import batch
from govreport.data.parsing.numbers import parse_numbers
from govreport.data.parsing.sas_tags import encode_sas_tag, match_sas_tag
from govreport.errors import InputError
from govreport.report.builder import build_document

DEV = make_loan_frame(1500)
VAL = make_loan_frame(1000, seed=1)
GRADE = {"column": "channel", "order": ["branch", "web", "broker"]}
SPECS = {
    "fitted": SPEC | {"segments": "channel"},
    "equation": EQUATION_SPEC,
    "scorecard": MINIMAL_SPEC | {"scorecard": {"points": {"channel": {"branch": 9, "broker": 0, "web": 5}}}},
    "merge": SPEC | {"predictors": {"x": "numeric", "channel": {"type": "categorical", "merge": {"o": ["web"]}}}},
    "filter": SPEC | {"predictors": {"x": "numeric"}, "where": {"channel": {"not": "web"}}},
    "grade": SPEC | {"predictors": {"x": "numeric"}, "grade": GRADE},
}


def respell_web(frame, spelling, row_count=None):
    frame = frame.copy()
    frame.loc[frame.index[frame.channel == "web"][:row_count], "channel"] = spelling
    return frame


def get_levels(results):
    return results.record.model.scorer.encoders["channel"].levels


def get_report_text(results):
    return " ".join(getattr(element, "text", "") for element in build_document(results.record).iter_elements())


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_other_spellings_give_the_results_of_clean_data(spec):
    results = run_validation(spec, respell_web(DEV, "WEB", 3), respell_web(VAL, "W eb"))
    assert not find_differences(results, run_validation(spec, DEV, VAL))
    folded_counts = [(folded.sample, folded.row_count) for folded in results.record.folded_levels]
    assert folded_counts == [("dev", 3), ("val", (VAL.channel == "web").sum())]


def test_reference_and_unseen_match_any_spelling():
    predictor = {"type": "categorical", "reference": "WEB", "unseen": "Broker"}
    assert get_levels(run_validation(SPEC | {"predictors": {"channel": predictor}}, DEV)) == ["Broker", "WEB", "branch"]


def test_report_names_only_spellings_with_five_rows():
    results = run_validation(SPEC, respell_web(DEV, "wEB", 4), respell_web(VAL, "WEb", 5))
    text = get_report_text(results)
    assert "spacing in 4 rows, and is read as that level." in text
    assert "“WEb” (5)" in text
    assert "wEB" not in text + str(results.to_dict())


@pytest.mark.parametrize("spec_name", ["fitted", "equation", "filter"])
def test_common_spellings_require_a_levels_line(spec_name):
    spec, dev = SPECS[spec_name], respell_web(DEV, "WEB", 100)
    with pytest.raises(InputError) as error_info:
        run_validation(spec, dev)
    assert error_info.value.code == "ambiguous_level_spelling"
    joined, distinct = (yaml.safe_load(line) for line in re.findall("`(.+?)`", str(error_info.value)))
    assert not find_differences(run_validation(spec | joined, dev), run_validation(spec, DEV))
    assert not run_validation(spec | distinct, dev).record.folded_levels


def test_merge_of_both_spellings_takes_a_third():
    spec = SPEC | {"predictors": {"channel": {"type": "categorical", "merge": {"web": ["WEB"]}}}}
    results = run_validation(spec, respell_web(DEV, "WEB", 100), respell_web(VAL, "Web"))
    assert results.record.samples["val"].rows_used == len(VAL)


def test_new_segment_does_not_depend_on_row_order(monkeypatch):
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 400)
    spec = SPEC | {"predictors": {"x": "numeric"}, "segments": "channel"}
    val = VAL.assign(channel=np.repeat(["app", "App"], 500))
    for rows in (val, val[::-1], val.sample(frac=1, random_state=0)):
        assert list(run_validation(spec, DEV, rows).record.samples["val"].segments["channel"]) == ["App"]


def test_review_folds_to_the_spelling_of_the_baseline():
    baseline = run_validation(SPECS["fitted"], DEV)
    results = govreport.review(baseline, respell_web(VAL, "WEB"), as_of=AS_OF)
    assert not find_differences(results, govreport.review(baseline, VAL, as_of=AS_OF))
    assert "“WEB”" in get_report_text(results)


def test_baseline_with_both_spellings_keeps_both():
    baseline = run_validation(SPEC | {"levels": {"channel": ["web", "WEB"]}}, respell_web(DEV, "WEB", 100))
    assert get_levels(baseline) == ["WEB", "branch", "broker", "web"]
    # As in format 1, only the stored encoder has the two spellings.
    stored = baseline._stored.replace_run(
        baseline.record.replace_fields(spec=baseline.record.spec.replace_fields(levels={}))
    )
    record = govreport.review(govreport.Results(stored), respell_web(VAL, "WEB", 70), as_of=AS_OF).record
    [sample] = record.samples.values()
    assert sample.profiles["channel"].scored_rows[0] == 70
    assert not record.folded_levels


def test_segment_named_missing_is_distinct_from_blanks():
    dev = respell_web(DEV, "(missing)").replace({"channel": {"broker": None}})
    spec = SPEC | {"predictors": {"x": "numeric"}, "segments": "channel"}
    segments = run_validation(spec, dev).record.samples["dev"].segments["channel"]
    assert set(segments) == {"branch", '"(missing)"', "(missing)"}


@pytest.mark.parametrize("treatment", [{"missing": "indicator"}, {"missing": "level", "bins": [0]}])
def test_sas_tags_equal_numeric_codes(treatment):
    def validate_codes(values, codes, special):
        column = np.select([DEV.index % 9 == index for index in range(3)], codes, values)
        predictor = {"type": "numeric", "special": special} | treatment
        return run_validation(SPEC | {"predictors": {"x": predictor}}, DEV.assign(x=column)).record

    expected = validate_codes(DEV.x, [-98, -99, np.nan], [-98, -99])
    record = validate_codes(DEV.x.to_numpy().astype(str), [".A", ".b", ".C"], [".a", ".B"])
    assert record.model.scorer.encoders["x"].levels[-3:] == ["code .A", "code .B", "(missing)"]
    assert record.model.scorer.equation.estimates == approx(expected.model.scorer.equation.estimates)


def test_parser_preserves_the_tag_of_a_float_cell():
    numbers = parse_numbers(pa.array(np.array([1, encode_sas_tag(".A"), np.nan])), ".", [])
    assert match_sas_tag(numbers, ".A").tolist() == [False, True, False]


@pytest.mark.parametrize("spec", [SPEC, EQUATION_SPEC])
def test_cutoff_in_points_equals_its_probability(spec):
    in_points, in_probability = (
        run_validation(spec | {"scaling": SCALING, "cutoff": cutoff}, DEV) for cutoff in (to_points(logit(0.2)), 0.2)
    )
    assert in_points.record.baseline.cutoff == approx(logit(0.2))
    assert not find_differences(in_points, in_probability)
    assert "points or less" in repr(build_document(in_points.record))
