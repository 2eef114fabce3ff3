"""Loading and validation of the model spec."""

import pytest

from govreport import InputError
from govreport.arguments import SpecFile

MODEL_AND_TARGET = "model: M\ntarget: bad\n"
VALID_SPEC = MODEL_AND_TARGET + "predictors: {x: numeric}\n"


@pytest.fixture
def spec_path(tmp_path):
    return tmp_path / "model.yaml"


def write_and_load_spec(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return SpecFile.from_source(path).spec


def assert_load_error(path, code, line_number=None, expected_fragments=()):
    with pytest.raises(InputError) as error_info:
        SpecFile.from_source(path)
    error = error_info.value
    assert error.code == code
    assert error.place == (f"{path}, line {line_number}" if line_number else str(path))
    assert error.remedy
    assert [fragment for fragment in expected_fragments if fragment not in str(error)] == []


@pytest.mark.parametrize(
    "text", ["yes", "No", "off", "010", "1.10", "1e3", "0x1F", "12:30", "2026-01-01", "NA", "None"]
)
def test_scalars_are_not_implicitly_converted(spec_path, text):
    spec_text = (
        f"model: {{name: M, version: {text}}}\ntarget: {{column: {text}, event: {text}}}\npredictors: {{x: numeric}}"
    )
    spec = write_and_load_spec(spec_path, spec_text)
    assert (spec.model.version, spec.target.column, spec.target.event) == (text, text, text)


def test_zero_padded_levels_remain_distinct(spec_path):
    spec = write_and_load_spec(
        spec_path, MODEL_AND_TARGET + "equation: {intercept: 0, coefficients: {c: {01: 1e-3, 001: 2, no: 3}}}"
    )
    assert spec.equation.coefficients == {"c": {"01": 0.001, "001": 2, "no": 3}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_and_line_endings_are_decoded(spec_path, encoding):
    text = VALID_SPEC.replace("M", "Crédit à la consommation").replace("\n", "\r\n")
    assert write_and_load_spec(spec_path, text, encoding).model.name == "Crédit à la consommation"


def test_aliases_blanks_and_percentages_are_parsed(spec_path):
    text = MODEL_AND_TARGET + "predictors: {x: &a {type: numeric, sign: positive}, z: *a}\nid:\nselection: {stay: 10%}"
    spec = write_and_load_spec(spec_path, text)
    assert (spec.predictors["z"].sign, spec.id, spec.selection.stay) == ("positive", None, 0.1)


def test_python_tag_is_not_evaluated(spec_path):
    assert write_and_load_spec(spec_path, VALID_SPEC + "id: !!python/name:math.pi loan").id == "loan"


@pytest.mark.parametrize(
    ("text", "code", "line_number", "expected_fragments"),
    [
        (VALID_SPEC + "target: good", "duplicate_key", 4, ["'target'"]),
        (MODEL_AND_TARGET + "predictors:\n  x: numeric\n  x: categorical", "duplicate_key", 5, ["'x'"]),
        (
            MODEL_AND_TARGET + "equation: {intercept: 0, coefficients: {c: {1: 1, 1.0: 2}}}",
            "duplicate_key",
            3,
            ["'1.0'"],
        ),
        ("model: M\ntraget: bad", "unknown_key", 2, ["'traget'", "Did you mean 'target'?"]),
        (
            MODEL_AND_TARGET + "predictors:\n  x:\n    type: numeric\n    sgn: positive",
            "unknown_key",
            6,
            ["predictors.x.sgn", "mean 'sign'?"],
        ),
        (VALID_SPEC + "samples: {dev: {where: {day: {form: 2020-01-01}}}}", "unknown_key", 4, ["Did you mean 'from'?"]),
        (VALID_SPEC + "where: {day: {from: 2020}}", "invalid_value", 4, ["where.day.from", "YYYY-MM-DD"]),
        ("model: M\npredictors: {x: numeric}", "missing_key", None, ["'target'"]),
        (VALID_SPEC + "weight: {column: w}", "missing_key", 4, ["'weight.kind'"]),
        (MODEL_AND_TARGET, "missing_model", None, []),
        (MODEL_AND_TARGET + "predictors:", "invalid_value", 3, ["predictors", "blank"]),
        (MODEL_AND_TARGET + "predictors: [x, z]", "invalid_value", 3, ["'key: value'"]),
        (
            MODEL_AND_TARGET + "predictors: {'x [%]': numerc}",
            "invalid_value",
            3,
            ["predictors.x [%] ", "'numerc'", "'numeric'"],
        ),
        (MODEL_AND_TARGET + "predictors: {x: {type: numeric, bins: [1, a]}}", "invalid_value", 3, ["'a'", "a number"]),
        (MODEL_AND_TARGET + "predictors: {bad: numeric}", "target_is_predictor", None, ["'bad'"]),
        (
            MODEL_AND_TARGET + "equation:\n  intercept: 0\n  coefficients:\n    c:\n      a: 1\n      b: 0,3",
            "invalid_value",
            8,
            ["c.b ", "'0,3'"],
        ),
        (
            MODEL_AND_TARGET + "equation: {intercept: nan, coefficients: {x: 1}}",
            "invalid_value",
            3,
            ["intercept", "finite"],
        ),
        (
            MODEL_AND_TARGET + "equation: {intercept: 0, coefficients: {x: 1e999}}",
            "invalid_value",
            3,
            ["coefficients.x ", "finite"],
        ),
        (MODEL_AND_TARGET + "equation: {intercept: 0, coefficients: {x: 1 + 1}}", "invalid_value", 3, ["a number"]),
        (VALID_SPEC + "selection: {stay: 5}", "invalid_value", 4, ["less than 1"]),
        (VALID_SPEC + "selection: {stay: five%}", "invalid_value", 4, ["selection.stay", "'five'"]),
        (VALID_SPEC + "fit: l1", "missing_key", 4, ["fit: ", "`strength`"]),
        (VALID_SPEC + "fit: {strength: 1}", "inapplicable_key", 4, ["`strength`"]),
        (VALID_SPEC + "interactions: [[x, xx]]", "unknown_predictor", None, ["'xx'", "Did you mean 'x'?"]),
        (VALID_SPEC + "cutoff: 600", "invalid_value", None, ["`cutoff`", "600"]),
        (VALID_SPEC + "read: {delimiter: ab}", "invalid_delimiter", 4, ["read.delimiter", "'ab'"]),
        (VALID_SPEC + "read: {encoding: base64}", "unknown_encoding", 4, ["'base64'"]),
        (
            VALID_SPEC + "challengers: {old: {column: s, kind: points}}",
            "missing_key",
            4,
            ["challengers.old", "`higher_is`"],
        ),
        (MODEL_AND_TARGET + "equation: {file: a.csv, coefficients: {x: 1}}", "conflicting_keys", 3, ["`file`"]),
        (MODEL_AND_TARGET + "predictors: {x: {type: numeric, bins: [2, 1]}}", "invalid_bin_edges", 3, ["predictors.x"]),
        (VALID_SPEC + "\tid: x", "invalid_yaml", 4, ["spaces"]),
        (VALID_SPEC + "---\n" + VALID_SPEC, "invalid_yaml", 4, ["another document"]),
        (VALID_SPEC + 'id: "\\U99999999"', "invalid_yaml", None, []),
        (VALID_SPEC + 'id: "\\U00110000"', "invalid_yaml", None, []),
        (VALID_SPEC + "? [a]\n: b", "invalid_key", 4, []),
        ("# nothing yet", "empty_config", None, []),
        ("x,bad\n1,0", "invalid_value", None, ["'key: value'"]),
    ],
)
def test_invalid_spec_error_has_code_line_number_and_remedy(spec_path, text, code, line_number, expected_fragments):
    spec_path.write_bytes(text.encode())
    assert_load_error(spec_path, code, line_number, expected_fragments)


EXPONENTIAL_ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{depth + 1}: &a{depth + 1} [{f'*a{depth}, ' * 10}]\n" for depth in range(9)
)


@pytest.mark.parametrize(
    ("text", "code", "line_number", "expected_limit"),
    [
        (VALID_SPEC + "#" * 512 * 1024, "file_too_large", None, "512 KiB"),
        (VALID_SPEC + "id: " + "[" * 50 + "]" * 50, "invalid_yaml", 4, "20 levels"),
        (VALID_SPEC + "id: &loop [*loop]", "yaml_expansion_limit", None, "20 levels"),
        (EXPONENTIAL_ALIASES, "yaml_expansion_limit", None, "100,000 values"),
    ],
    ids=["size", "nesting", "loop", "aliases"],
)
def test_spec_exceeding_size_or_depth_limit_is_rejected(spec_path, text, code, line_number, expected_limit):
    spec_path.write_bytes(text.encode())
    assert_load_error(spec_path, code, line_number, [expected_limit])


def test_missing_file_and_directory_are_rejected(tmp_path):
    assert_load_error(tmp_path / "absent.yaml", "file_not_found")
    assert_load_error(tmp_path, "unreadable_file")


def test_mapping_is_validated_like_a_file():
    with pytest.raises(InputError) as error_info:
        SpecFile.from_source({"model": {"nmae": "M"}, "target": "bad", "predictors": {"x": "numeric"}})
    error = error_info.value
    assert (error.code, error.place, error.remedy) == ("unknown_key", "the spec", "Did you mean 'name'?")
    assert "'model.nmae'" in error.cause
