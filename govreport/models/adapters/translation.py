"""Translates a PMML file or a coefficient table into the `equation` or `scorecard` of a spec."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from govreport.config.field_types import ConfigValueError
from govreport.config.model_sources import EquationSpec
from govreport.config.model_spec import Spec
from govreport.config.sample import ReadOptions
from govreport.data.dataset import translate_os_errors
from govreport.errors import InputError
from govreport.models.adapters.formula_table import translate_estimates
from govreport.models.adapters.points_table import is_points_table, translate_points
from govreport.models.adapters.translated_model import TranslatedModel
from govreport.models.coefficient_reader import ModelTable
lazy from govreport.models.adapters.pmml.translator import translate_pmml

_PMML_SUFFIXES = (".pmml", ".xml")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".sas7bdat")


def is_translatable(path: str | Path) -> bool:
    """Return whether the suffix of `path` is that of a PMML file or a coefficient table."""
    return Path(path).suffix.lower() in (*_PMML_SUFFIXES, *_TABLE_SUFFIXES)


def translate_model_file(path: str | Path, spec: Spec, data_columns: Sequence[str] = ()) -> Spec:
    """Return `spec` with the model in `path` as its `equation` or `scorecard`, and with the model's predictors.

    `data_columns` is the header of a sample. It resolves R's term names, such as `regionnorth`. If `spec` names the
    file as `equation.file` or `scorecard.file`, the other keys that are set there override the file.
    """
    try:
        return _merge_into_spec(_translate_file(path, spec, data_columns), spec, str(path))
    except ValidationError as error:
        details = error.errors()[0]
        if isinstance(config_error := details.get("ctx", {}).get("error"), ConfigValueError):
            raise InputError(str(path), config_error.cause, config_error.remedy, code=config_error.code) from None
        cause = f"the model has an invalid value at `{'.'.join(map(str, details['loc']))}`: {details['msg']}"
        raise InputError(str(path), cause, "Correct the file.", code="invalid_value") from None


def _translate_file(path: str | Path, spec: Spec, data_columns: Sequence[str]) -> TranslatedModel:
    if Path(path).suffix.lower() in _PMML_SUFFIXES:
        with translate_os_errors(str(path)):
            return translate_pmml(Path(path), spec)
    table = ModelTable(str(path), ReadOptions(decimal=spec.read.decimal))
    return translate_points(table, spec) if is_points_table(table) else translate_estimates(table, spec, data_columns)


def _merge_into_spec(model: TranslatedModel, spec: Spec, source_name: str) -> Spec:
    definition = model.definition
    key = "equation" if isinstance(definition, EquationSpec) else "scorecard"
    if declared := spec.equation or spec.scorecard:
        if type(declared) is not type(definition):
            cause = f"the file holds the model as `{key}`, but the spec names it under `{spec.source}`"
            raise InputError(source_name, cause, f"Write `{key}: {{file: ...}}`.", code="conflicting_keys")
        overridden_keys = declared.model_fields_set & {"link", "higher_is", "base_points"}
        definition = definition.replace_fields(**{name: getattr(declared, name) for name in overridden_keys})

    # The spec's spelling of a name is replaced, because an interaction refers to its predictors by exact name.
    names = {name.casefold(): name for name in model.predictors}
    predictors = {names.get(name.casefold(), name): predictor for name, predictor in spec.predictors.items()}
    return Spec.model_validate(dict(spec) | {key: definition, "predictors": predictors | model.predictors})
