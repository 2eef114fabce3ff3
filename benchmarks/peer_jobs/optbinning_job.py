"""Bin the predictors, fit a logistic scorecard, and report its discrimination and stability with optbinning."""

import base64
import html
from contextlib import redirect_stdout
from io import StringIO

from job_support import TARGET, read_inputs, write_html

# isort: split
import optbinning
from optbinning import scorecard as scorecard_tools
from sklearn.linear_model import LogisticRegression


def render_image(path):
    return f'<img alt="{path.stem}" src="data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}">'


def main():
    inputs = read_inputs()
    dev_predictors, oot_predictors = inputs.dev[inputs.predictors], inputs.oot[inputs.predictors]
    dev_target, oot_target = inputs.dev[TARGET].to_numpy(), inputs.oot[TARGET].to_numpy()
    scorecard = optbinning.Scorecard(
        binning_process=optbinning.BinningProcess(inputs.predictors, categorical_variables=inputs.categorical_columns),
        estimator=LogisticRegression(C=float("inf"), max_iter=1000),
        scaling_method="min_max",
        scaling_method_params={"min": 300, "max": 850},
    )
    scorecard.fit(dev_predictors, dev_target)
    monitoring = scorecard_tools.ScorecardMonitoring(scorecard, psi_method="quantile", psi_n_bins=10)
    monitoring.fit(X_actual=oot_predictors, y_actual=oot_target, X_expected=dev_predictors, y_expected=dev_target)

    stability_report = StringIO()
    with redirect_stdout(stability_report):
        monitoring.system_stability_report()
    tables = [
        scorecard.table(style="detailed"),
        monitoring.psi_table(),
        monitoring.psi_variable_table(style="summary"),
        monitoring.tests_table(),
    ]

    image_paths = {name: inputs.report_path.with_suffix(f".{name}.png") for name in ("roc", "ks", "psi")}
    probabilities = scorecard.predict_proba(oot_predictors)[:, 1]
    scorecard_tools.plot_auc_roc(oot_target, probabilities, savefig=True, fname=str(image_paths["roc"]))
    scorecard_tools.plot_ks(oot_target, probabilities, savefig=True, fname=str(image_paths["ks"]))
    monitoring.psi_plot(savefig=str(image_paths["psi"]))

    fragments = [f"<pre>{html.escape(stability_report.getvalue())}</pre>"]
    fragments.extend(table.to_html() for table in tables)
    fragments.extend(render_image(path) for path in image_paths.values())
    write_html(inputs.report_path, fragments)


if __name__ == "__main__":
    main()
