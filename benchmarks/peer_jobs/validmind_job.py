"""Fit a logistic model with statsmodels, and run ValidMind's discrimination, calibration and drift tests offline.

The report has only the tables. Omitting the figures shortens ValidMind's time.
"""

from job_support import TARGET, build_design_matrices, read_inputs, write_html

# isort: split
import validmind
from statsmodels.discrete.discrete_model import Logit
from validmind.tests import run_test

CUTOFF = 0.5


def render_test(test_id, params=None, **test_inputs):
    result = run_test(f"validmind.{test_id}", inputs=test_inputs, params=params, generate_description=False, show=False)
    result.figures = []
    return result.to_html()


def main():
    inputs = read_inputs()
    dev_matrix, oot_matrix = (matrix.assign(const=1.0) for matrix in build_design_matrices(inputs))
    fit = Logit(inputs.dev[TARGET], dev_matrix).fit(disp=False)
    # `__log=False` keeps each object from being registered with ValidMind's server.
    model = validmind.init_model(fit, input_id="model", __log=False)
    # The PSI test skips statsmodels models, so it receives the same predictions under a model that has only metadata.
    metadata = {"language": "Python", "architecture": "Logistic regression"}
    metadata_model = validmind.init_model(attributes=metadata, input_id="metadata_model", __log=False)

    def build_dataset(name, frame, design_matrix):
        dataset = validmind.init_dataset(frame, target_column=TARGET, input_id=name, __log=False)
        probabilities = fit.predict(design_matrix).to_numpy()
        labels = (probabilities > CUTOFF).astype(int)
        for owner in (model, metadata_model):
            dataset.assign_predictions(owner, prediction_probabilities=probabilities, prediction_values=labels)
        return dataset

    dev = build_dataset("dev", inputs.dev, dev_matrix)
    oot = build_dataset("oot", inputs.oot, oot_matrix)
    del oot_matrix  # so that it does not count towards ValidMind's peak memory
    fragments = [
        render_test("model_validation.statsmodels.RegressionCoeffs", model=model),
        *(render_test("model_validation.statsmodels.GINITable", model=model, dataset=sample) for sample in (dev, oot)),
        render_test("model_validation.sklearn.ROCCurve", model=model, dataset=oot),
        render_test("model_validation.sklearn.CalibrationCurve", model=model, dataset=oot),
        render_test("model_validation.sklearn.PopulationStabilityIndex", model=metadata_model, datasets=[dev, oot]),
        render_test("ongoing_monitoring.ClassDiscriminationDrift", model=model, datasets=[dev, oot]),
        # This test accepts only numeric columns.
        render_test(
            "ongoing_monitoring.FeatureDrift", {"feature_columns": inputs.numeric_columns}, datasets=[dev, oot]
        ),
    ]
    write_html(inputs.report_path, fragments)


if __name__ == "__main__":
    main()
