"""The result of translating a model file, and its merge into a spec."""

from dataclasses import dataclass

from govreport.config.model_sources import EquationSpec, Scorecard
from govreport.config.model_spec import Spec
from govreport.config.predictor import Predictor
from govreport.errors import InputError

_DESCRIPTIVE_KEYS = ("label", "unit", "sign")


@dataclass(frozen=True)
class TranslatedModel:
    definition: EquationSpec | Scorecard
    predictors: dict[str, Predictor]  # by the names that `definition` uses


def find_declared_predictor(spec: Spec, name: str) -> Predictor | None:
    """Return the predictor of `spec` named `name`. Column names are case-insensitive."""
    return next((predictor for key, predictor in spec.predictors.items() if key.casefold() == name.casefold()), None)


def merge_descriptions(name: str, translated: Predictor, spec: Spec, source_name: str) -> Predictor:
    """Return `translated` with the label, unit and sign that `spec` declares. Any other setting must agree."""
    declared = find_declared_predictor(spec, name)
    if declared is None:
        return translated
    for key in declared.model_dump(exclude_defaults=True):
        if key not in _DESCRIPTIVE_KEYS and getattr(declared, key) != getattr(translated, key):
            raise InputError(
                source_name,
                f"`predictors.{name}.{key}` in the spec differs from the model file, which defines the treatment",
                f"Remove the key, and keep `type: {translated.type}`.",
                code="conflicting_keys",
            )
    return Predictor.model_validate(dict(translated) | {key: getattr(declared, key) for key in _DESCRIPTIVE_KEYS})
