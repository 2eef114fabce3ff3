"""An implementation written from the printed specification alone reproduces the printed test cases."""

import hashlib
import json
import math
import re

import numpy as np
import pytest
from helpers.comparison import EQUATION_SPEC, MINIMAL_SPEC, SCALING, run_validation
from helpers.fixtures import make_loan_frame

from govreport.report.context import ReportContext
from govreport.report.document import Table
from govreport.report.documentation.implementation import build_implementation_sections

SPECS = {
    "treated values": MINIMAL_SPEC
    | {
        "predictors": {
            "x": {"type": "numeric", "floor": -2, "cap": {"quantile": 0.97}},
            "gappy": {"type": "numeric", "missing": "indicator", "special": [-999, ".A"]},
            "amount": {"type": "numeric", "transform": "log"},
            "z": {"type": "numeric", "transform": "log1p", "floor": -0.5, "missing": "median"},
            "channel": {"type": "categorical", "unseen": "reference"},
        },
        "interactions": [["x", "channel"], ["x", "amount"]],
    },
    "weights of evidence": MINIMAL_SPEC
    | {
        "predictors": {
            "x": {"type": "numeric", "bins": "auto"},
            "z": {"type": "numeric", "bins": [-0.5, 0.123456789], "closed": "left", "coding": "levels"},
            "gappy": {"type": "numeric", "bins": [0], "missing": "level", "special": [-999]},
            "channel": {"type": "categorical", "coding": "woe", "merge": {"direct": ["branch", "web"]}},
        },
        "scaling": SCALING,
    },
    "equation": EQUATION_SPEC,
    "scorecard": MINIMAL_SPEC
    | {
        "predictors": {"x": {"type": "numeric", "bins": [0, 1]}, "z": "numeric"},
        "scorecard": {
            "base_points": 500,
            "points": {"x": [70, 30.5, 0], "channel": {"branch": 9, "broker": 0, "web": 4}},
        },
        "scaling": SCALING,
    },
}


def make_frame():
    frame, rng = make_loan_frame(1500), np.random.default_rng(3)
    gappy = rng.choice([np.nan, -999, 0], len(frame), p=[0.1, 0.1, 0.8])
    return frame.assign(
        gappy=np.where(gappy == 0, rng.normal(size=len(frame)), gappy), amount=rng.lognormal(8, 1, len(frame))
    )


def read_printed_tables(run):
    """Return the text of each table's rows, by caption and header."""
    sections = build_implementation_sections(ReportContext(run))
    return {
        table.caption: [
            dict(zip(table.header, (getattr(cell, "text", cell) for cell in row), strict=True)) for row in table.rows
        ]
        for section in sections
        for table in section.blocks
        if isinstance(table, Table)
    }


def parse_value(text):
    return None if text in ("missing", "none", "not scored") else json.loads(text)


def meets_condition(condition, value):
    if condition in ("x is missing", "any other x"):
        return value is None or condition == "any other x"
    if condition.startswith("x = "):
        return value == parse_value(condition[4:])
    lower, lower_operator, upper_operator, upper = re.fullmatch(r"(?:(\S+) (.) )?x(?: (.) (\S+))?", condition).groups()
    is_above = lower is None or float(lower) < value or (lower_operator == "≤" and float(lower) == value)
    return is_above and (upper is None or value < float(upper) or (upper_operator == "≤" and value == float(upper)))


def compute_numeric_value(row, value):
    if value is None or value in map(parse_value, row["Special codes"].split(", ")):
        value = parse_value(row["If missing"])
    if value is None:
        return None
    if row["Floor"] != "none":
        value = max(value, float(row["Floor"]))
    if row["Cap"] != "none":
        value = min(value, float(row["Cap"]))
    if row["Transform"] == "none":
        return value
    argument = value + (row["Transform"] == "ln(1 + x)")
    return math.log(argument) if argument > 0 else None


def compute_sum(tables, inputs):
    """Follow the printed steps. Return None if `inputs` has no score."""
    factors = {}
    for name in {row["Input"] for row in tables["Bins and levels"]}:
        row = next(
            row
            for row in tables["Bins and levels"]
            if row["Input"] == name and meets_condition(row["Condition"], inputs[name])
        )
        if row["Level"] == "not scored":
            return None
        factors[f"[{name} = {row['Level']}]"] = 1
        if row.get("WoE"):
            factors[f"WoE({name})"] = float(row["WoE"])
    for row in tables["Numeric inputs"]:
        factors[f"value({row['Input']})"] = compute_numeric_value(row, inputs[row["Input"]])
    if None in factors.values():
        return None
    factors["Intercept"] = 1
    return sum(
        float(row["Coefficient"]) * math.prod(factors.get(factor, 0) for factor in row["Term"].split(" × "))
        for row in tables["Coefficients"]
    )


def compute_outputs(tables, total, is_scorecard):
    offset, factor = [float(row["Value"]) for row in tables["Scaling"]] or (math.nan, math.nan)
    if is_scorecard:
        return {"Points": total, "Probability": 1 / (1 + math.exp((total - offset) / factor))}
    return {"Sum s": total, "Points": offset - factor * total, "Probability": 1 / (1 + math.exp(-total))}


@pytest.mark.parametrize("model_type", SPECS)
def test_reimplementation_reproduces_printed_cases(model_type):
    tables = read_printed_tables(run_validation(SPECS[model_type], make_frame()).record)
    base_inputs = {row["Input"]: parse_value(row["Value"]) for row in tables["Base case"]}
    totals = []
    for row in tables["Expected outputs"]:
        _, (_, change_text), *printed_outputs = row.items()
        changes = [change.split(" = ") for change in change_text.split("; ") if change != "none"]
        total = compute_sum(tables, base_inputs | {name: parse_value(text) for name, text in changes})
        totals.append(total)
        for header, text in printed_outputs:
            if total is None:
                assert text == "not scored", change_text
            else:
                expected = compute_outputs(tables, total, model_type == "scorecard")[header]
                assert float(text) == pytest.approx(expected, abs=1e-9, rel=0), change_text
    assert totals[0] is not None
    assert None in totals
    assert len(set(totals)) > 5


def test_printed_equation_reproduces_the_generating_probabilities():
    frame = make_frame()
    tables = read_printed_tables(run_validation(EQUATION_SPEC, frame).record)
    totals = np.array([compute_sum(tables, row) for row in frame.head(100).to_dict("records")])
    assert 1 / (1 + np.exp(-totals)) == pytest.approx(frame.pd.head(100), abs=1e-12)


def test_cases_cover_both_sides_of_an_edge_and_unseen_levels():
    tables = read_printed_tables(run_validation(SPECS["weights of evidence"], make_frame()).record)
    changes = {row["Change from the base case"] for row in tables["Expected outputs"]}
    assert {"z = 0.123456789", "z = 0.123356789", "gappy = -999", 'channel = "unseen level 1"'} <= changes


def test_small_level_is_printed_only_as_its_digest():
    frame = make_frame()
    frame.loc[:1, "channel"] = "Mr Okafor"
    spec = MINIMAL_SPEC | {"predictors": {"x": "numeric", "channel": {"type": "categorical", "rare": 0.25}}}
    printed_text = str(read_printed_tables(run_validation(spec, frame).record))
    assert "okafor" not in printed_text.casefold()
    assert f"(level {hashlib.sha256(b'channel\0mrokafor').hexdigest()[:10]})" in printed_text
