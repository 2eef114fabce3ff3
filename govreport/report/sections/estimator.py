"""The description of an estimator, and of the file that a model was read from."""

from collections.abc import Iterator

from govreport.formatting import format_count, format_list
from govreport.models.estimator_model import EstimatorModel
from govreport.report.context import ReportContext
from govreport.report.document import Cell, DocumentElement, Paragraph, Table

_DIGEST_PREFIX_LENGTH = 16


def iter_origin_sentences(context: ReportContext) -> Iterator[str]:
    """Yield what the model is and how it is identified. Yield nothing for a model that the spec defines."""
    model, model_file = context.model.scorer, context.model.model_file
    if isinstance(model, EstimatorModel):
        yield f"The model ({model.description.kind}) has {format_count(len(model.inputs), 'input')}."
        if versions := [f"{name} {version}" for name, version in model.description.library_versions.items()]:
            yield f"It was validated with {format_list(versions)}."
    if model_file:
        subject = "It was loaded" if isinstance(model, EstimatorModel) else f"The {context.model.source} was translated"
        digest = model_file.sha256[:_DIGEST_PREFIX_LENGTH]
        yield f"{subject} from the file {model_file.name}, whose SHA-256 begins {digest}."
    elif isinstance(model, EstimatorModel):
        identity = (
            "Its predictions on synthetic observations identify it in later reviews."
            if model.fingerprint
            else "It rejected synthetic observations, so a later review cannot confirm that it is unchanged."
        )
        yield f"It was supplied as a Python object, so the report cannot be reproduced from files. {identity}"


def build_inputs_table(context: ReportContext, model: EstimatorModel) -> Table:
    rows: list[list[Cell]] = [
        [
            context.get_column_label(item.column),
            item.name,
            item.type.capitalize(),
            "category" if item.is_category else item.dtype,
            (context.spec.predictors[item.column].sign or "").capitalize(),
        ]
        for item in model.inputs
    ]
    header = ["Input", "Name in the model", "Type", "Passed as", "Expected sign"]
    column_count = len(header) if any(row[-1] for row in rows) else len(header) - 1
    note = "Values reach the model untransformed, missing values included."
    if not model.description.inputs:
        note += " The model does not name its inputs: these are the columns that it was given."
    return Table("Inputs of the model", header[:column_count], [row[:column_count] for row in rows], note)


def iter_model_file_elements(context: ReportContext) -> Iterator[DocumentElement]:
    if model_file := context.model.model_file:
        yield Paragraph(f"{model_file.name}, of {format_count(model_file.size, 'byte')}.", label="File")
        yield Paragraph(model_file.sha256, label="SHA-256")
