"""PMML files. Expected values are the producers' own scores, or the formulas of the PMML 4.4 specification."""

import numpy as np
import pandas as pd
import pytest
from helpers.translated_models import compute_scores, translate_file, validate_file, write_pmml
from numpy.testing import assert_allclose
from scipy.special import expit, logit, ndtr

from govreport.errors import InputError
from govreport.models.adapters.pmml import document
from govreport.models.linear import Equation

NAN = np.nan
X = np.array([-999, -2, 0, 0.5, 1, 2, 3, 4, 5, 9, NAN])
X_REFERENCE = '<FieldRef field="x"/>'
SLOPE = '<NumericPredictor name="x" coefficient="0.5"/>'
DERIVED_SLOPE = '<NumericPredictor name="d" coefficient="0.5"/>'
INTERVAL = '<Interval closure="closedOpen" leftMargin="0" rightMargin="5"/>'
IS_VALID = (X >= 0) & (X < 5)
KNOTS = '<LinearNorm orig="1" norm="0"/><LinearNorm orig="5" norm="2"/>'


def write_regression(directory, fields, predictors, method="logit", second_table='intercept="0">', **options):
    tables = (
        f'<RegressionTable targetCategory="1" intercept="-1">{predictors}</RegressionTable>'
        f'<RegressionTable targetCategory="0" {second_table}</RegressionTable>'
    )
    attributes = f'functionName="classification" normalizationMethod="{method}"'
    return write_pmml(directory, fields, tables, attributes=attributes, **options)


def format_derived(expression, name="d"):
    return f'<DerivedField name="{name}" optype="continuous" dataType="double">{expression}</DerivedField>'


def format_apply(function, *arguments):
    children = "".join(a if isinstance(a, str) else f"<Constant>{a}</Constant>" for a in arguments)
    return f'<Apply function="{function}">{children}</Apply>'


def format_bin(value, closure, margins):
    return f'<DiscretizeBin binValue="{value}"><Interval closure="{closure}" {margins}/></DiscretizeBin>'


def assert_rejected(path, code, text, **spec_keys):
    with pytest.raises(InputError) as error:
        translate_file(path, **spec_keys)
    assert error.value.code == code
    assert text in error.value.cause


@pytest.mark.parametrize(
    ("name", "column"),
    [("sas_LogisticRegressionAudit", "EM_EVENTPROBABILITY"), ("r_GeneralRegressionAudit", "Probability_1")],
)
def test_scores_equal_those_of_the_producer(public_data_directory, name, column):
    scores = compute_scores(
        public_data_directory / "models" / f"{name}.pmml",
        pd.read_csv(public_data_directory / "models" / "Audit.csv"),
        target="Adjusted",
    )
    assert_allclose(
        scores,
        pd.read_csv(public_data_directory / "models" / f"{name}.expected.csv")[column],
        rtol=0,
        atol=1e-7,
        equal_nan=False,
    )


@pytest.mark.parametrize("name", ["AttributeReasonCodeTest", "CharacteristicReasonCodeTest"])
def test_scorecard_equals_the_jpmml_unit_test(public_data_directory, name):
    frame = pd.DataFrame({"department": ["engineering", "sales", None], "age": [25, 18, NAN], "income": [500, 1001, 1]})
    assert compute_scores(public_data_directory / "models" / f"{name}.pmml", frame)[0] == 29


@pytest.mark.parametrize(
    ("name", "element"),
    [
        ("r_DecisionTreeAudit.pmml", "<TreeModel>"),
        ("ComplexPartialScoreTest.pmml", "<ComplexPartialScore>"),
        ("dmg_scorecard_example.xml", "<ComplexPartialScore>"),
    ],
)
def test_unsupported_public_file_is_rejected_by_element(public_data_directory, name, element):
    assert_rejected(public_data_directory / "models" / name, "unsupported_pmml", element)


@pytest.mark.parametrize(("method", "inverse_link"), [("logit", expit), ("probit", ndtr), ("softmax", expit)])
@pytest.mark.parametrize("event", ["1", "0"])
def test_link_and_target_category(tmp_path, method, inverse_link, event):
    path, values = write_regression(tmp_path, {"x": ""}, SLOPE, method), X[1:]
    scores = compute_scores(path, pd.DataFrame({"x": values}), target={"column": "y", "event": event})
    assert_allclose(scores, inverse_link((0.5 * values - 1) * (1 if event == "1" else -1)))


def test_softmax_subtracts_the_second_table(tmp_path):
    second_table = 'intercept="2"><NumericPredictor name="x" coefficient="0.2"/>'
    path = write_regression(tmp_path, {"x": ""}, SLOPE, "softmax", second_table)
    assert_allclose(compute_scores(path, pd.DataFrame({"x": X[1:]})), expit(0.3 * X[1:] - 3))


def test_probit_has_no_replication_and_its_log_odds_are_invertible(tmp_path):
    run = validate_file(write_regression(tmp_path, {"x": ""}, SLOPE, "probit"), pd.DataFrame({"x": X[1:]})).record
    assert run.model.replication == []
    equation = Equation(intercept=0, columns=[], estimates=[], link="probit")
    sums = np.random.default_rng(0).normal(0, 15, 500)
    assert_allclose(equation.from_log_odds(equation.to_log_odds(sums)), sums)


def test_event_must_be_a_target_category(tmp_path):
    path = write_regression(tmp_path, {"x": ""}, SLOPE)
    assert_rejected(path, "unknown_target_category", "'1', '0'", target={"column": "y", "event": "bad"})


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (format_apply("/", format_apply("-", X_REFERENCE, 3), 200), (X - 3) / 200),
        (format_apply("pow", format_apply("/", X_REFERENCE, 500), 2), (X / 500) ** 2),
        (format_apply("lessThan", format_apply("abs", X_REFERENCE), 2), (np.abs(X) < 2) + 0 * X),
        (format_apply("ln", X_REFERENCE), np.log(np.where(X > 0, X, NAN))),
        (format_apply("log10", format_apply("+", X_REFERENCE, 1)), np.log10(np.where(X > -1, X + 1, NAN))),
        (format_apply("ln", format_apply("max", X_REFERENCE, 2)), np.log(np.fmax(X, 2))),
        (format_apply("if", format_apply("greaterThan", X_REFERENCE, 2), 3, 1), np.where(X > 2, 3, 1) + 0 * X),
        (f'<NormContinuous field="x" outliers="asExtremeValues">{KNOTS}</NormContinuous>', np.clip((X - 1) / 2, 0, 2)),
        (
            f'<NormContinuous field="x" outliers="asMissingValues">{KNOTS}</NormContinuous>',
            np.where((X >= 1) & (X <= 5), (X - 1) / 2, NAN),
        ),
        (
            f'<NormContinuous field="x" mapMissingTo="7" outliers="asExtremeValues">{KNOTS}</NormContinuous>',
            np.nan_to_num(np.clip((X - 1) / 2, 0, 2), nan=7),
        ),
        (
            '<Discretize field="x" mapMissingTo="4">'
            + format_bin(9, "closedClosed", 'leftMargin="-999" rightMargin="-999"')
            + format_bin(1, "openOpen", 'rightMargin="1"')
            + format_bin(2, "closedClosed", 'leftMargin="1" rightMargin="3"')
            + format_bin(3, "closedOpen", 'leftMargin="5"')
            + "</Discretize>",
            np.array([9, 1, 1, 1, 2, 2, 2, NAN, 3, 3, 4]),
        ),
    ],
)
def test_derived_field(tmp_path, expression, expected):
    path = write_regression(tmp_path, {"x": ""}, DERIVED_SLOPE, derived=format_derived(expression))
    assert_allclose(logit(compute_scores(path, pd.DataFrame({"x": X}))), 0.5 * expected - 1, atol=1e-10)


@pytest.mark.parametrize(
    ("declaration", "treatment", "expected"),
    [
        (INTERVAL, "", np.where(IS_VALID, X, NAN)),
        (INTERVAL, 'invalidValueTreatment="asIs"', X),
        (INTERVAL, 'missingValueReplacement="2.5"', np.where(np.isnan(X), 2.5, np.where(IS_VALID, X, NAN))),
        (INTERVAL, 'missingValueReplacement="2.5" invalidValueTreatment="asMissing"', np.where(IS_VALID, X, 2.5)),
        ('<Value value="-999" property="missing"/>', 'missingValueReplacement="1"', np.where(X > -999, X, 1)),
        ("", 'outliers="asExtremeValues" lowValue="0" highValue="4"', np.clip(X, 0, 4)),
    ],
)
def test_missing_invalid_and_outlier_treatments(tmp_path, declaration, treatment, expected):
    path = write_regression(tmp_path, {"x": declaration}, SLOPE, mining={"x": treatment})
    assert_allclose(compute_scores(path, pd.DataFrame({"x": X})), expit(0.5 * expected - 1))


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [
        ("", [0, 2, NAN, 0]),
        ('invalidValueTreatment="asIs"', [0, 2, 0, 0]),
        ('invalidValueTreatment="asMissing" missingValueReplacement="b"', [0, 2, 2, 2]),
        ('invalidValueTreatment="asValue" invalidValueReplacement="b"', [0, 2, 2, 0]),
    ],
)
def test_categorical_treatments(tmp_path, treatment, expected):
    fields = {"c": '<Value value="a"/><Value value="b"/>'}
    predictor = '<CategoricalPredictor name="c" value="b" coefficient="2"/>'
    path = write_regression(tmp_path, fields, predictor, mining={"c": treatment})
    assert_allclose(compute_scores(path, pd.DataFrame({"c": ["a", "b", "z", None]})), expit(np.array(expected) - 1))


def test_sas_string_functions_truncate_and_ignore_case(tmp_path):
    normalized = format_apply("uppercase", format_apply("substring", '<FieldRef field="c"/>', 1, 5))
    rows = "<row><From>NORTH</From><To>1</To></row><row><From>EAST</From><To>-1</To></row>"
    mapping = (
        '<MapValues outputColumn="To" defaultValue="4"><FieldColumnPair field="c+" column="From"/>'
        f"<InlineTable>{rows}</InlineTable></MapValues>"
    )
    derived = format_derived(format_apply("trimBlanks", normalized), "c+") + format_derived(mapping)
    path = write_regression(tmp_path, {"c": ""}, DERIVED_SLOPE, derived=derived)
    frame = pd.DataFrame({"c": ["north", "Northeast", "east side", "eastern", None]})
    assert_allclose(compute_scores(path, frame), expit(0.5 * np.array([1, 1, -1, 4, NAN]) - 1))


@pytest.mark.parametrize("seed", range(3))
def test_interactions_of_scaled_and_categorical_fields(tmp_path, seed):
    generator = np.random.default_rng(seed)
    first, second, mean = generator.normal(size=3)
    frame = pd.DataFrame({"x": generator.normal(size=30), "z": generator.normal(size=30), "c": list("abe") * 10})
    derived = format_derived(format_apply("-", X_REFERENCE, mean))
    derived += format_derived('<NormDiscrete field="c" value="b"/>', "is_b")
    predictors = "".join(
        f'<PredictorTerm coefficient="{coefficient}"><FieldRef field="d"/><FieldRef field="{name}"/></PredictorTerm>'
        for coefficient, name in ((first, "z"), (second, "is_b"))
    )
    path = write_regression(tmp_path, dict.fromkeys("xzc", ""), predictors, derived=derived)
    expected = (frame.x - mean) * (first * frame.z + second * (frame.c == "b")) - 1
    assert_allclose(compute_scores(path, frame), expit(expected))


def test_general_regression_with_probit_offset_and_interaction(tmp_path):
    model = (
        '<ParameterList><Parameter name="p0"/><Parameter name="p1"/></ParameterList>'
        '<FactorList><Predictor name="c"/></FactorList><CovariateList><Predictor name="x"/></CovariateList>'
        '<PPMatrix><PPCell value="b" predictorName="c" parameterName="p1"/>'
        '<PPCell value="2" predictorName="x" parameterName="p1"/></PPMatrix>'
        '<ParamMatrix><PCell targetCategory="0" parameterName="p0" beta="0.3"/>'
        '<PCell targetCategory="0" parameterName="p1" beta="-0.2"/></ParamMatrix>'
    )
    attributes = (
        'functionName="classification" modelType="generalizedLinear" linkFunction="probit" offsetValue="0.1" '
        'targetReferenceCategory="1"'
    )
    path = write_pmml(tmp_path, {"x": "", "c": ""}, model, attributes=attributes, tag="GeneralRegressionModel")
    frame = pd.DataFrame({"x": [1, 2, 3, 1], "c": ["a", "b", "b", None]})
    assert_allclose(compute_scores(path, frame), 1 - ndtr(0.4 - 0.2 * np.array([0, 4, 9, NAN])))


def test_scorecard_uses_the_first_true_attribute(tmp_path):
    attributes_by_field = [
        {
            1: '<SimplePredicate field="x" operator="isMissing"/>',
            2: '<SimplePredicate field="x" operator="lessThan" value="1"/>',
            3: '<SimplePredicate field="x" operator="lessOrEqual" value="3"/>',
            4: "<True/>",
        },
        {10: '<SimpleSetPredicate field="c" booleanOperator="isIn"><Array>a "b c"</Array></SimpleSetPredicate>'},
    ]
    characteristics = "".join(
        "<Characteristic>"
        + "".join(f'<Attribute partialScore="{points}">{test}</Attribute>' for points, test in attributes.items())
        + "</Characteristic>"
        for attributes in attributes_by_field
    )
    path = write_pmml(
        tmp_path,
        {"x": "", "c": ""},
        f"<Characteristics>{characteristics}</Characteristics>",
        attributes='functionName="regression" initialScore="100" reasonCodeAlgorithm="pointsAbove"',
        tag="Scorecard",
    )
    frame = pd.DataFrame({"x": [NAN, 0.9, 1, 3, 3.1, 1], "c": ["a", "a", "b c", "a", "a", "b"]})
    assert_allclose(compute_scores(path, frame), [111, 112, 113, 113, 114, NAN])
    assert translate_file(path).scorecard.higher_is == "riskier"


@pytest.mark.parametrize(
    ("expression", "code", "text"),
    [
        (format_apply("sqrt", X_REFERENCE), "unsupported_pmml", "<Apply> with function='sqrt'"),
        (format_apply("/", X_REFERENCE, '<FieldRef field="z"/>'), "unsupported_pmml", "2 input fields"),
        ('<Lag field="x"/>', "unsupported_pmml", "<Lag>"),
        (
            f'<NormContinuous field="x">{KNOTS}<LinearNorm orig="6" norm="9"/></NormContinuous>',
            "unsupported_pmml",
            "<NormContinuous>",
        ),
        ('<FieldRef field="d"/>', "invalid_pmml", "refers to itself"),
        ('<FieldRef field="w"/>', "invalid_pmml", "'w'"),
    ],
)
def test_unsupported_expression_is_rejected(tmp_path, expression, code, text):
    path = write_regression(tmp_path, {"x": "", "z": ""}, DERIVED_SLOPE, derived=format_derived(expression))
    assert_rejected(path, code, text)


def test_unsupported_link_is_rejected(tmp_path):
    assert_rejected(write_regression(tmp_path, {"x": ""}, SLOPE, "cloglog"), "unsupported_pmml", "'cloglog'")


@pytest.mark.parametrize(
    ("content", "text"),
    [('<!DOCTYPE PMML [<!ENTITY a "b">]><PMML>&a;</PMML>', "DOCTYPE"), ("<PMML>", "well-formed"), ("<a/>", "<a>")],
)
def test_invalid_xml_is_rejected(tmp_path, content, text):
    (path := tmp_path / "model.xml").write_text(content)
    assert_rejected(path, "invalid_pmml", text)


def test_file_above_the_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(document, "MAX_FILE_BYTES", 100)
    assert_rejected(write_regression(tmp_path, {"x": ""}, SLOPE), "unsupported_pmml", "exceeds the limit")


def test_spec_may_describe_a_predictor_but_not_change_its_treatment(tmp_path):
    path = write_regression(tmp_path, {"x": ""}, SLOPE)
    assert translate_file(path, predictors={"X": {"type": "numeric", "label": "Age"}}).predictors["x"].label == "Age"
    assert_rejected(path, "conflicting_keys", "predictors.x.cap", predictors={"x": {"type": "numeric", "cap": 3}})
