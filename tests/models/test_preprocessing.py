"""Each preprocessing option equals the same step in pandas, with parameters from the development sample.

The validation sample has a different distribution, so parameters fitted on it would give different results.
"""

import numpy as np
import pytest
from helpers.comparison import MINIMAL_SPEC, get_exclusion_counts, run_validation
from helpers.fixtures import make_loan_frame
from pytest import approx

from govreport.errors import InputError


def make_frame_with_missing_values(seed, shift, levels, shares):
    frame = make_loan_frame(2000, seed, shift)
    rng = np.random.default_rng(seed + 9)
    amount = np.exp(frame.x).mask(rng.random(2000) < 0.1)
    return frame.assign(
        amount=amount,
        coded=amount.mask(rng.random(2000) < 0.1, -999),
        category=rng.choice(np.array(levels, object), 2000, p=shares),
    )


DEV = make_frame_with_missing_values(0, 0, ["a", "b", "c", "d", None], [0.3, 0.5, 0.04, 0.04, 0.12])
VAL = make_frame_with_missing_values(1, 1, ["a", "b", "c", "new", None], [0.3, 0.1, 0.4, 0.1, 0.1])
MEDIAN = DEV.amount.median()
CODED_MEDIAN = DEV.coded[DEV.coded > 0].median()
FLOOR, CAP = np.nanquantile(DEV.amount, [0.05, 0.9], method="inverted_cdf")


def mask_special_code(frame):
    return frame.coded.where(frame.coded != -999)


# The column, its options in the spec, and a function that returns the equivalent preprocessed columns.
PREPROCESSING_CASES = {
    "median": ("amount", {"missing": "median"}, lambda frame: {"value": frame.amount.fillna(MEDIAN)}),
    "constant": ("amount", {"missing": 0}, lambda frame: {"value": frame.amount.fillna(0)}),
    "indicator": (
        "amount",
        {"missing": "indicator"},
        lambda frame: {"value": frame.amount.fillna(MEDIAN), "is_missing": frame.amount.isna()},
    ),
    "special, dropped": ("coded", {"special": -999}, lambda frame: {"value": mask_special_code(frame)}),
    "special, filled": (
        "coded",
        {"special": -999, "missing": "median"},
        lambda frame: {"value": mask_special_code(frame).fillna(CODED_MEDIAN)},
    ),
    "special, flagged": (
        "coded",
        {"special": -999, "missing": "indicator"},
        lambda frame: {
            "value": mask_special_code(frame).fillna(CODED_MEDIAN),
            "is_special": frame.coded == -999,
            "is_missing": frame.coded.isna(),
        },
    ),
    "special, binned": (
        "coded",
        {"special": -999, "missing": "level", "bins": [1], "coding": "levels"},
        lambda frame: {"value": frame.coded > 1, "is_special": frame.coded == -999, "is_missing": frame.coded.isna()},
    ),
    "filled, then binned": (
        "amount",
        {"missing": 5, "bins": [1], "coding": "levels"},
        lambda frame: {"value": frame.amount.fillna(5) > 1},
    ),
    "cap and floor": ("amount", {"floor": 0.5, "cap": 3}, lambda frame: {"value": frame.amount.clip(0.5, 3)}),
    "quantiles": (
        "amount",
        {"floor": {"quantile": 0.05}, "cap": {"quantile": 0.9}},
        lambda frame: {"value": frame.amount.clip(FLOOR, CAP)},
    ),
    "log": ("amount", {"transform": "log"}, lambda frame: {"value": np.log(frame.amount)}),
    "filled, capped, log1p": (
        "amount",
        {"missing": 0, "cap": 3, "transform": "log1p"},
        lambda frame: {"value": np.log1p(frame.amount.fillna(0).clip(upper=3))},
    ),
    "missing level": (
        "category",
        {"missing": "level", "unseen": "a"},
        lambda frame: {"level": frame.category.fillna("none").replace("new", "a")},
    ),
    "missing constant": (
        "category",
        {"missing": {"value": "a"}, "unseen": "reference"},
        lambda frame: {"level": frame.category.fillna("a").replace("new", "b")},
    ),
    "merge": (
        "category",
        {"merge": {"rest": ["c", "d", "new"]}},
        lambda frame: {"level": frame.category.replace(["c", "d", "new"], "rest")},
    ),
    "rare": (
        "category",
        {"rare": "5%", "unseen": "(other)"},
        lambda frame: {"level": frame.category.replace(["c", "d", "new"], "rest")},
    ),
}


def make_spec(column, options):
    predictor_type = "categorical" if column == "category" else "numeric"
    return MINIMAL_SPEC | {"predictors": {column: {"type": predictor_type} | options}}


@pytest.mark.parametrize("case_name", PREPROCESSING_CASES)
def test_preprocessing_option_matches_pandas_equivalent(case_name):
    column, options, preprocess_frame = PREPROCESSING_CASES[case_name]
    predictors = {
        name: "numeric" if values.dtype == float else "categorical" for name, values in preprocess_frame(DEV).items()
    }
    dev, val = (frame.assign(**preprocess_frame(frame)) for frame in (DEV, VAL))
    expected = run_validation(MINIMAL_SPEC | {"predictors": predictors}, dev, val).record
    actual = run_validation(make_spec(column, options), DEV, VAL).record
    assert actual.model.fit.aic == approx(expected.model.fit.aic)
    assert actual.samples["val"].rows_used == expected.samples["val"].rows_used
    assert actual.samples["val"].expected == approx(expected.samples["val"].expected, rel=1e-9)


def test_unscored_row_is_counted_under_its_first_exclusion_reason():
    predictors = {"category": "categorical", "x": {"type": "numeric", "transform": "log"}}
    sample = run_validation(MINIMAL_SPEC | {"predictors": predictors}, DEV, VAL).record.samples["val"]
    has_known_level = VAL.category.isin(["a", "b", "c"])
    assert get_exclusion_counts(sample) == {
        ("missing", "category"): VAL.category.isna().sum(),
        ("unseen", "category"): (VAL.category == "new").sum(),
        ("no_log", "x"): (has_known_level & (VAL.x <= 0)).sum(),
    }
    assert sample.rows_used == (has_known_level & (VAL.x > 0)).sum()


def test_level_without_complete_training_rows_is_unseen_rather_than_the_reference():
    dev = DEV.assign(z=DEV.z.mask(DEV.category == "c"))
    spec = MINIMAL_SPEC | {"predictors": {"category": "categorical", "z": "numeric"}}
    sample = run_validation(spec, dev, VAL).record.samples["val"]
    assert get_exclusion_counts(sample)["unseen", "category"] == VAL.category.isin(["c", "new"]).sum()


@pytest.mark.parametrize(
    ("column", "options", "expected_code", "expected_pattern"),
    [
        ("category", {"reference": "new"}, "unknown_level", "'new'.*`reference`"),
        ("category", {"unseen": "e"}, "unknown_level", "'e'.*`unseen`"),
        ("amount", {"floor": 50, "cap": {"quantile": 0.5}}, "floor_above_cap", "'amount', 50"),
    ],
)
def test_option_inconsistent_with_development_data_is_rejected(column, options, expected_code, expected_pattern):
    with pytest.raises(InputError, match=expected_pattern) as error_info:
        run_validation(make_spec(column, options), DEV, VAL)
    assert error_info.value.code == expected_code


def test_csi_ignores_rounding_and_detects_a_new_value():
    rates = np.array([0.031234, 0.062345, 0.104567])
    dev = DEV.assign(rate=rates[DEV.index % 3])
    spec = make_spec("rate", {})
    record = run_validation(spec, dev, VAL.assign(rate=dev.rate.round(3))).record
    assert record.samples["val"].csi["rate"] == approx(0)
    binning = record.model.scorer.encoders["rate"].binning
    assert binning.get_bin_names()[:3] == ["< 0.03123", "0.03123", "(0.03123, 0.06234)"]
    assert binning.replace_fields(tolerant_cuts=[]).bin_numbers(rates.round(3)).tolist() == [1, 3, 5]  # format 1
    shifted = VAL.assign(rate=dev.rate.mask(DEV.index < 400, 0.08))
    assert run_validation(spec, dev, shifted).record.samples["val"].csi["rate"] > 1
