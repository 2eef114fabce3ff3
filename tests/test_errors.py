import pickle

import pytest
from helpers.fixtures import EXAMPLES, SPEC, run_cli

import govreport
from govreport.errors import InputError, Parameter
from govreport.stats.inference import Estimate


def test_error_names_the_parameter_in_python_and_the_option_in_the_cli():
    with pytest.raises(InputError) as raised:
        govreport.validate(SPEC, "dev.csv", as_of="soon")
    assert (raised.value.code, raised.value.parameter, raised.value.place) == ("invalid_date", "as_of", "as_of")
    assert "--" not in str(raised.value)
    assert "--as-of: 'soon'" in run_cli("validate", EXAMPLES / "loan_book" / "model.yaml", "--as-of", "soon").err


def test_pickled_error_keeps_its_code_and_parameters():
    error = InputError("dev.csv", t"it has {1234:,} rows", t"Change {Parameter('holdout')}.", code="too_few_rows")
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.code, copy.cause, copy.remedy) == ("too_few_rows", "it has 1,234 rows", "Change `holdout`.")
    assert copy.format_message("--{}".format) == "dev.csv: it has 1,234 rows\nChange --holdout."


def test_replace_fields_rejects_unknown_field():
    with pytest.raises(TypeError, match="valeu"):
        Estimate().replace_fields(valeu=1)
