"""Fit a logistic model with scikit-learn, and report its classification quality and the drift with Evidently."""

from job_support import TARGET, build_design_matrices, read_inputs

# isort: split
import evidently
from evidently import presets
from sklearn.linear_model import LogisticRegression

SCORE = "probability"


def main():
    inputs = read_inputs()
    dev_matrix, oot_matrix = build_design_matrices(inputs)
    model = LogisticRegression(C=float("inf"), max_iter=1000).fit(dev_matrix, inputs.dev[TARGET])
    definition = evidently.DataDefinition(
        classification=[evidently.BinaryClassification(target=TARGET, prediction_probas=SCORE)],
        categorical_columns=[*inputs.categorical_columns, TARGET],
        numerical_columns=[*inputs.numeric_columns, SCORE],
    )

    def build_dataset(frame, design_matrix):
        frame[SCORE] = model.predict_proba(design_matrix)[:, 1]
        return evidently.Dataset.from_pandas(frame, data_definition=definition)

    reference = build_dataset(inputs.dev, dev_matrix)
    current = build_dataset(inputs.oot, oot_matrix)
    del dev_matrix, oot_matrix  # so that they do not count towards Evidently's peak memory
    drift_preset = presets.DataDriftPreset(method="psi", columns=[*inputs.predictors, SCORE])
    report = evidently.Report([presets.ClassificationPreset(), drift_preset], include_tests=True)
    report.run(current, reference).save_html(str(inputs.report_path))


if __name__ == "__main__":
    main()
