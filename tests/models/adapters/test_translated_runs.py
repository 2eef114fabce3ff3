"""Translated model files through validation, the report and a review."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers.comparison import get_exclusion_counts, run_validation
from helpers.fixtures import get_check
from helpers.translated_models import validate_file, write_pmml

import govreport

GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame({"age": GENERATOR.normal(size=600), "region": GENERATOR.choice(["east", "north"], 600)})
FRAME["y"] = (FRAME.age + GENERATOR.normal(size=600) > 0.5).astype(int)
SPEC = {"model": "m", "target": "y"}


def test_equation_file_in_r_notation_is_validated_and_reviewed(tmp_path):
    (path := tmp_path / "fit.csv").write_text('"","Estimate"\n"(Intercept)",-1\n"age",1.5\n"regionnorth",0.2\n')
    spec = SPEC | {"equation": {"file": str(path)}}
    results = run_validation(spec, FRAME)
    assert results.record.spec.equation.coefficients == {"age": 1.5, "region": {"north": 0.2}}
    review = govreport.review(results, FRAME.assign(age=FRAME.age + 0.1), spec=spec)
    assert review.record.spec.equation == results.record.spec.equation


def test_scorecard_file_takes_its_direction_from_the_spec(tmp_path):
    (path := tmp_path / "points.csv").write_text('Variable,Bin,Points\nage,"(-inf, 0.00)",1\nage,"[0.00, inf)",2\n')
    run = run_validation(SPEC | {"scorecard": {"file": str(path), "higher_is": "riskier"}}, FRAME).record
    assert run.spec.scorecard.points == {"age": {"< 0": 1, ">= 0": 2}}
    assert run.samples["dev"].auc > 0.7


def test_probit_is_reconciled_in_its_own_units_and_is_not_replicated(tmp_path):
    fit = smf.probit("y ~ age + region", FRAME).fit(disp=False)
    (fit.params + np.array([0, 0, 0.1])).to_csv(path := tmp_path / "fit.csv")
    spec = SPEC | {"equation": {"file": str(path), "link": "probit"}, "score": {"column": "pd", "kind": "probability"}}
    results = run_validation(spec, FRAME.assign(pd=fit.predict().round(9)))
    suspect = results.record.samples["dev"].implementation.suspect_coefficient
    assert (suspect.term, suspect.implied) == ("age", pytest.approx(fit.params["age"], abs=1e-5))
    assert get_check(results, "replication").status == "not_assessed"
    assert all(np.isnan(row.odds_ratio) for row in results.record.model.coefficients)


def test_rows_outside_the_valid_range_are_counted(tmp_path):
    path = write_pmml(
        tmp_path,
        {"age": '<Interval closure="closedClosed" leftMargin="-1" rightMargin="1"/>'},
        '<RegressionTable intercept="-1"><NumericPredictor name="age" coefficient="1"/></RegressionTable>',
        attributes='functionName="regression" normalizationMethod="logit"',
    )
    counts = get_exclusion_counts(validate_file(path, FRAME).record.samples["dev"])
    assert counts["out_of_range", "age"] == (FRAME.age.abs() > 1).sum()
