"""Scorecard points. Expected values follow from the definition of the scaling."""

import math

import pytest

from govreport.config.model_sources import Scaling
from govreport.models.linear import DesignColumn, Equation, LinearModel
from govreport.models.preprocessing.binning import Binning
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.report.points_allocation import compute_scorecard_points

LOG_2 = math.log(2)
SCALING = Scaling(base_score=600, base_odds=50, points_to_double=20)


@pytest.fixture
def model():
    encoders = [
        PredictorEncoder(name="age", binning=Binning(cuts=[]), coding="value"),
        PredictorEncoder(name="debt", binning=Binning(cuts=[0]), coding="levels", levels=["low", "high"]),
        PredictorEncoder(name="term", binning=Binning(cuts=[0]), coding="woe", levels=["short", "long"], woe=[0.5, -1]),
    ]
    columns = [DesignColumn(factors=(factor,)) for factor in [("age", None), ("debt", "high"), ("term", None)]]
    equation = Equation(intercept=-math.log(100), columns=columns, estimates=[-LOG_2 / 10, LOG_2, -LOG_2])
    return LinearModel(encoders={encoder.name: encoder for encoder in encoders}, equation=equation)


def test_halving_event_odds_adds_points_to_double(model):
    allocation = compute_scorecard_points(model, SCALING)
    assert allocation.base_points == pytest.approx(620)  # odds of 100 to 1 are twice `base_odds`
    assert allocation.points_by_term == {
        "age": pytest.approx({None: 2}),
        "debt": pytest.approx({"low": 0, "high": -20}),
        "term": pytest.approx({"short": 10, "long": -20}),
    }


def test_estimates_are_unchanged_without_scaling(model):
    allocation = compute_scorecard_points(model, None)
    assert allocation.base_points == model.equation.intercept
    assert allocation.points_by_term["debt"] == {"low": 0, "high": LOG_2}
