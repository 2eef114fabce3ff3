"""Tables exported by statsmodels, R and optbinning. The expected probabilities are those of statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers.translated_models import compute_scores, translate_file, validate_file
from numpy.testing import assert_allclose
from scipy.special import expit

from govreport.errors import InputError

GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": GENERATOR.normal(4, 1, 400),
        "net income": GENERATOR.lognormal(size=400),
        "region": GENERATOR.choice(["east", "north", "south: coast"], 400),
        "grade": GENERATOR.integers(1, 4, 400),
        "owner": GENERATOR.random(400) < 0.5,
        "y": GENERATOR.integers(0, 2, 400),
    }
)
R_ESTIMATES = {
    "(Intercept)": -1,
    "log(`net income`)": 0.3,
    "regionnorth": 0.5,
    "regionsouth: coast": -0.2,
    "factor(grade)2": 0.1,
    "factor(grade)3": 0.4,
    "ownerTRUE": -0.6,
    "age": 0.05,
    "age:regionnorth": 0.02,
}
POINTS = [
    ("age", "(-inf, 3.50)", 10),
    ("age", "[3.50, 5.00)", 20),
    ("age", "[5.00, inf)", 30),
    ("age", "Special", 15),
    ("age", "Missing", 15),
    ("region", "['east' 'far north']", 1),
    ("region", "<ArrowStringArray>\n['south', 'west']\nLength: 2, dtype: str", 2),
    ("region", "Special", 15),
    ("region", "Missing", 3),
]


def write_estimates(directory, estimates):
    pd.Series(estimates, name="Estimate").to_csv(path := directory / "estimates.csv")
    return path


def write_points(directory, rows, **columns):
    pd.DataFrame(rows, columns=["Variable", "Bin", "Points"]).assign(**columns).to_csv(path := directory / "points.csv")
    return path


@pytest.mark.parametrize(
    "formula",
    [
        "age * C(region) + np.log(Q('net income')) + owner",
        "C(region, Treatment(reference='north')) * C(grade) + age + I(age ** 2)",
        "age:region",
    ],
)
@pytest.mark.parametrize("export", [lambda fit: fit.params, lambda fit: fit.summary2().tables[1]])
def test_statsmodels_export_gives_its_predictions(tmp_path, formula, export):
    fit = smf.logit(f"y ~ {formula}", FRAME).fit(disp=False)
    export(fit).to_csv(path := tmp_path / "estimates.csv")
    assert_allclose(compute_scores(path, FRAME), fit.predict(), atol=1e-12)


def test_probit_link_is_taken_from_the_spec(tmp_path):
    fit = smf.probit("y ~ age + region", FRAME).fit(disp=False)
    fit.params.to_csv(path := tmp_path / "estimates.csv")
    assert_allclose(compute_scores(path, FRAME, equation={"file": path.name, "link": "probit"}), fit.predict())


@pytest.mark.parametrize("header", ['"","Estimate"', '"term","estimate"', '"","x"'])
def test_r_export_is_resolved_against_the_columns(tmp_path, header):
    path = tmp_path / "estimates.csv"
    path.write_text("\n".join([header, *(f'"{term}",{estimate}' for term, estimate in R_ESTIMATES.items())]))
    is_north = FRAME.region == "north"
    log_odds = -1 + 0.3 * np.log(FRAME["net income"]) + (0.5 + 0.02 * FRAME.age) * is_north + 0.05 * FRAME.age
    log_odds += FRAME.grade.map({1: 0, 2: 0.1, 3: 0.4}) - 0.6 * FRAME.owner - 0.2 * (FRAME.region == "south: coast")
    assert_allclose(compute_scores(path, FRAME), expit(log_odds))


def test_omitted_reference_is_the_only_level_without_a_coefficient(tmp_path):
    path = write_estimates(tmp_path, {"(Intercept)": 0, "gradeA": 1, "gradeB": 2})
    model = validate_file(path, pd.DataFrame({"grade": list("ABC")})).record.model
    assert {row.level: row.estimate for row in model.coefficients} == {"C": 0, "A": 1, "B": 2}
    frame = pd.DataFrame({"grade": list("ABCD")})
    with pytest.raises(InputError, match="'C', 'D'") as error:
        validate_file(path, frame)
    assert error.value.code == "ambiguous_reference"
    scores = compute_scores(path, frame, predictors={"grade": {"type": "categorical", "reference": "D"}})
    assert_allclose(scores, expit([1, 2, np.nan, 0]))


@pytest.mark.parametrize("term", ["grade.L", "C(region, Sum)[S.east]", "poly(age, 2)1", "log(age)"])
def test_unsupported_term_is_rejected(tmp_path, term):
    with pytest.raises(InputError) as error:
        translate_file(write_estimates(tmp_path, {"(Intercept)": 0, "age": 1, term: 1}), FRAME.columns)
    assert error.value.code == "unsupported_term"


def test_optbinning_bins_are_left_closed(tmp_path):
    frame = pd.DataFrame({"age": [3.49, 3.5, 5, np.nan, 4], "region": ["far north", "west", None, "east", "other"]})
    assert_allclose(compute_scores(write_points(tmp_path, POINTS), frame), [11, 22, 33, 16, np.nan])


def test_optbinning_special_row_requires_its_codes(tmp_path):
    path = write_points(tmp_path, [("age", "Special", 7) if row == POINTS[3] else row for row in POINTS[:5]])
    with pytest.raises(InputError) as error:
        translate_file(path)
    assert error.value.code == "unknown_special_codes"
    predictors = {"age": {"type": "numeric", "special": [-9, -8]}}
    assert_allclose(compute_scores(path, pd.DataFrame({"age": [-9, -8, -7]}), predictors=predictors), [7, 7, 10])


@pytest.mark.parametrize(("rates", "expected"), [([0.1, 0.2, 0.3], "riskier"), ([0.3, 0.2, 0.1], "safer")])
def test_direction_follows_the_event_rates_of_a_detailed_table(tmp_path, rates, expected):
    path = write_points(tmp_path, POINTS[:3], **{"Count": 50, "Event rate": rates})
    assert translate_file(path).scorecard.higher_is == expected


@pytest.mark.parametrize("rows", [POINTS[1:3], [POINTS[0], POINTS[2]], [("region", "['a', ..., 'z']", 1)]])
def test_incomplete_bins_are_rejected(tmp_path, rows):
    with pytest.raises(InputError) as error:
        translate_file(write_points(tmp_path, rows))
    assert error.value.code == "invalid_points_table"
