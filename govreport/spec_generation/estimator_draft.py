"""The part of a spec that a model file determines: its inputs, matched to the columns of the data."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from govreport.array_types import IntArray
from govreport.config.model_spec import Spec, Target
from govreport.data.parsing.header_detection import normalize_column_name
from govreport.errors import InputError, format_quoted_list, suggest_closest_name
from govreport.evaluation.estimator_binding import match_input_columns
from govreport.models.adapters.loading import load_estimator
from govreport.models.adapters.protocols import Estimator
from govreport.models.adapters.translation import is_translatable, translate_model_file
from govreport.models.equation_parser import EquationParser
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.spec_generation.column_roles import ColumnRoles, assign_roles
from govreport.spec_generation.estimator_predictions import (
    find_matching_columns,
    predict_with_equation,
    predict_with_estimator,
)
from govreport.spec_generation.predictor_settings import PredictorDraft


@dataclass(frozen=True)
class EstimatorDraft:
    path: Path
    input_types: dict[str, str]  # by column; empty if the model does not name its inputs
    is_translated: bool  # whether the file becomes an equation or scorecard, and so defines the treatments itself
    score_names: list[str]  # the columns that equal its predictions

    @classmethod
    def from_file(
        cls,
        path: Path,
        target: Target,
        columns: Mapping[str, ColumnProfile],
        outcomes: IntArray,
        source_name: str,
        *,
        allow_pickle: bool,
    ) -> Self:
        """Load the model at `path`. Raise InputError if `columns` lacks one of its inputs."""
        spec = Spec.model_validate({"model": "Draft", "target": target, "estimator": {}})
        header = list(columns)
        stated_types: dict[str, str | None] = {}
        if is_translated := is_translatable(path):
            spec = translate_model_file(path, spec.replace_fields(estimator=None), header)
            parser = EquationParser(spec, str(path))
            stated_types = {name: item.type for name, item in parser.predictors.items()}
        elif estimator := _load_estimator_with_names(path, target, allow_pickle=allow_pickle):
            inputs = match_input_columns(spec, estimator, header, (), is_function=False)
            stated_types = {column: item.type for column, item in inputs.items()}
        columns_by_name = {normalize_column_name(name): column for name, column in columns.items()}
        profiles = {
            name: columns.get(name) or columns_by_name.get(normalize_column_name(name)) for name in stated_types
        }
        if missing_names := [name for name, profile in profiles.items() if profile is None]:
            cause = f"there is no column {format_quoted_list(missing_names)}, which {path.name} takes as input"
            unused_names = [name for name in header if name not in profiles]
            remedy = suggest_closest_name(missing_names[0], unused_names) if unused_names else "Add it to the data."
            raise InputError(source_name, cause, remedy, code="missing_column")
        input_profiles = {name: profile for name, profile in profiles.items() if profile}
        input_types = {
            profile.name: stated_types[name] or ("numeric" if profile.is_numeric else "categorical")
            for name, profile in input_profiles.items()
        }
        candidates = [column for name, column in columns.items() if name not in input_types]
        score_names: list[str] = []
        with suppress(InputError):  # the draft is still needed if the model rejects these rows, and a run reports why
            if is_translated and spec.equation:
                score_names = find_matching_columns(
                    candidates, predict_with_equation(spec, parser, input_profiles, outcomes)
                )
            elif not is_translated and estimator:
                profiles_by_input = {item.name: input_profiles[column] for column, item in inputs.items()}
                score_names = find_matching_columns(candidates, predict_with_estimator(estimator, profiles_by_input))
        return cls(path, input_types, is_translated, score_names)

    def assign_roles(self, columns: dict[str, ColumnProfile], outcomes: IntArray) -> ColumnRoles:
        """Make every input a predictor, even one that looks like a leak, and give roles to the other columns."""
        roles = assign_roles(
            {name: column for name, column in columns.items() if name not in self.input_types},
            outcomes,
            self.score_names,
        )
        reasons = roles.reasons
        input_types = self.input_types
        if input_types:
            reasons = dict.fromkeys(roles.predictors, "not an input of the model") | reasons
        else:
            input_types = {name: "numeric" if columns[name].is_numeric else "categorical" for name in roles.predictors}
        predictors = {name: PredictorDraft({"type": type_}, "", False) for name, type_ in input_types.items()}
        return replace(
            roles, predictors=predictors, reasons={name: reasons[name] for name in columns if name in reasons}
        )


def _load_estimator_with_names(path: Path, target: Target, *, allow_pickle: bool) -> Estimator | None:
    """Return None if the model does not name its inputs."""
    try:
        estimator = load_estimator(path, target.event, allow_pickle)
    except InputError as error:
        if error.code == "unnamed_estimator_inputs":
            return None
        raise
    return estimator if estimator.description.inputs else None
