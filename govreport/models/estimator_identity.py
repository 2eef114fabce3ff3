"""Recording which estimator a validation tested, and confirming that a review is given the same one."""

import warnings

from govreport.errors import InputError, Notice, Parameter
from govreport.models.bound_estimator import BoundEstimator
from govreport.models.estimator_fingerprint import compute_fingerprint, matches_fingerprint
from govreport.models.estimator_model import EstimatorModel
from govreport.models.estimator_source import EstimatorSource
from govreport.models.factory import ModelSummary

_DIGEST_PREFIX_LENGTH = 16


def record_model_identity(summary: ModelSummary, source: EstimatorSource) -> ModelSummary:
    """Return `summary` as a run stores it: with a file digest or a fingerprint, and without the estimator."""
    scorer = summary.scorer
    if isinstance(scorer, EstimatorModel):
        scorer = scorer.replace_fields(
            fingerprint=[] if source.model_file else compute_fingerprint(scorer),
            description=scorer.description.replace_fields(file_name=None),  # a renamed file is the same model
        ).bind_estimator(None)
    return summary.replace_fields(scorer=scorer, model_file=source.model_file)


def require_same_file(summary: ModelSummary, source: EstimatorSource | None) -> None:
    """Raise InputError unless `source` can be the model of `summary`. This does not load it."""
    expected_file = summary.model_file
    expected = f"the file {expected_file.name}" if expected_file else "a Python object"
    if source is None:
        if summary.source == "estimator":
            cause = f"the model was given as {expected}, and a run stores only its description"
            remedy = t"Give the same model as {Parameter('estimator')}."
            raise InputError(Parameter("estimator"), cause, remedy, code="missing_estimator")
    elif expected_file:
        if source.model_file is None or source.model_file.sha256 != expected_file.sha256:
            digest = expected_file.sha256[:_DIGEST_PREFIX_LENGTH]
            raise _create_changed_model_error(f"it is not {expected} that was validated, with the SHA-256 {digest}...")
    elif summary.source != "estimator":
        cause = "the previous run stores its own model, and had no estimator"
        remedy = t"Omit it, or validate it with the last run as {Parameter('previous')}."
        raise InputError(Parameter("estimator"), cause, remedy, code="model_changed")


def confirm_estimator(summary: ModelSummary, validated_model: EstimatorModel, bound: BoundEstimator) -> ModelSummary:
    """Raise InputError unless `bound` is `validated_model`, and return `summary` as the review stores it.

    A stricter policy conceals more levels in `summary`, which changes its categories and its synthetic rows.
    """
    if summary.model_file is None:
        input_names = [item.name for item in bound.estimator.description.inputs]
        _require_same_predictions(validated_model.bind_estimator(bound), input_names)
    model = summary.scorer
    if not isinstance(model, EstimatorModel) or model.encoders == validated_model.encoders:
        return summary
    model = model.record_categories(bound)
    fingerprint = compute_fingerprint(model.bind_estimator(bound)) if model.fingerprint else []
    return summary.replace_fields(scorer=model.replace_fields(fingerprint=fingerprint))


def _require_same_predictions(model: EstimatorModel, input_names: list[str]) -> None:
    if input_names and sorted(input_names) != sorted(item.name for item in model.inputs):
        raise _create_changed_model_error("its inputs are not those of the model that was validated")
    if not model.fingerprint:
        message = "The validated estimator rejected synthetic rows, so this one cannot be confirmed as the same model."
        warnings.warn(Notice(message), stacklevel=1)
    elif not matches_fingerprint(model):
        raise _create_changed_model_error("its predictions on synthetic rows are not those of the validated model")


def _create_changed_model_error(cause: str) -> InputError:
    remedy = (
        t"Give the validated model. To replace it, validate the new one with the last run as {Parameter('previous')}."
    )
    return InputError(Parameter("estimator"), cause, remedy, code="model_changed")
