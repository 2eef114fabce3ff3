"""Left-closed bins, columns of special codes, and levels that have the name of a reserved bin."""

import numpy as np
import pandas as pd
import pytest
from helpers.comparison import MINIMAL_SPEC, run_validation
from helpers.fixtures import make_loan_frame
from pytest import approx

from govreport.errors import InputError
from govreport.stats import frequency_table_set

DEV = make_loan_frame().assign(age=lambda frame: (40 + 8 * frame.x).round())
LEFT_CLOSED = {"type": "numeric", "bins": [30, 45], "closed": "left"}
AGE_BINS = pd.cut(DEV.age, [-np.inf, 30, 45, np.inf], right=False, labels=False)


def validate_predictors(frame, **predictors):
    return run_validation(MINIMAL_SPEC | {"predictors": predictors}, frame).record


@pytest.mark.parametrize("max_exact_row_count", [10**6, 100])
def test_left_closed_woe_matches_pandas_cut(monkeypatch, max_exact_row_count):
    monkeypatch.setattr(frequency_table_set, "MAX_EXACT_ROW_COUNT", max_exact_row_count)
    encoder = validate_predictors(DEV, age=LEFT_CLOSED).model.scorer.encoders["age"]
    shares = pd.crosstab(AGE_BINS, DEV.bad, normalize="columns")
    assert encoder.levels == ["< 30", "[30, 45)", ">= 45"]
    assert encoder.woe == approx(np.log(shares[0] / shares[1]).tolist())


@pytest.mark.parametrize("points", [[30, 20, 10], {"<30": 30, "[30,45)": 20, ">= 45": 10}])
def test_left_closed_scorecard_reconciles(points):
    spec = MINIMAL_SPEC | {
        "predictors": {"age": LEFT_CLOSED},
        "scorecard": {"points": {"age": points}},
        "score": {"column": "points", "kind": "points", "higher_is": "safer"},
    }
    run = run_validation(spec, DEV.assign(points=30 - 10 * AGE_BINS)).record
    assert run.samples["dev"].implementation.differing_row_count == 0


def test_left_closed_bin_name_suggests_the_setting():
    spec = MINIMAL_SPEC | {
        "predictors": {"age": {"type": "numeric", "bins": [30]}},
        "equation": {"intercept": 0, "coefficients": {"age": {">= 30": 1}}},
    }
    with pytest.raises(InputError, match="closed: left"):
        run_validation(spec, DEV)


def test_automatic_bins_hold_the_same_rows_on_either_side():
    right, left = (
        validate_predictors(DEV, age={"type": "numeric", "bins": "auto", "closed": closed})
        for closed in ("right", "left")
    )
    assert left.samples["dev"].profiles["age"].events == right.samples["dev"].profiles["age"].events
    assert left.model.scorer.encoders["age"].levels[1].startswith("[")


@pytest.mark.parametrize("treatment", [{"bins": "auto", "missing": "level"}, {"missing": "indicator"}])
def test_column_of_special_codes_is_a_flag(treatment):
    frame = DEV.assign(code=np.where(DEV.x > 0, 9999, np.nan))
    run = validate_predictors(frame, code={"type": "numeric", "special": 9999} | treatment)
    flag_run = validate_predictors(frame.assign(code=frame.code.fillna(0)), code="categorical")
    assert run.samples["dev"].rows_used == len(DEV)
    assert run.samples["dev"].brier.value == approx(flag_run.samples["dev"].brier.value)


def test_column_of_dropped_special_codes_names_the_cause():
    with pytest.raises(InputError, match="only special codes"):
        validate_predictors(DEV.assign(code=9999), code={"type": "numeric", "special": 9999})


@pytest.mark.parametrize("level", ["(missing)", "(unseen)", "(other)", "(recorded)"])
@pytest.mark.parametrize("missing", ["drop", "level"])
def test_reserved_label_is_an_ordinary_level(level, missing):
    frame = DEV.assign(channel=DEV.channel.mask(DEV.index % 10 == 0))
    predictor = {"type": "categorical", "missing": missing}
    expected = validate_predictors(frame, channel=predictor).samples["dev"]
    run = validate_predictors(frame.replace({"channel": {"web": level}}), channel=predictor)
    assert run.samples["dev"].rows_used == expected.rows_used
    assert run.samples["dev"].brier.value == approx(expected.brier.value)
    bin_names = run.model.scorer.encoders["channel"].binning.get_bin_names()
    assert len(set(bin_names)) == len(bin_names)


def test_coefficient_named_missing_applies_to_that_text():
    coefficients = {"channel": {"branch": 0, "broker": 0.5, "(missing)": 0.2}}
    spec = MINIMAL_SPEC | {"predictors": {}, "equation": {"intercept": -2, "coefficients": coefficients}}
    run = run_validation(spec, DEV.replace({"channel": {"web": "(missing)"}})).record
    assert run.samples["dev"].rows_used == len(DEV)
