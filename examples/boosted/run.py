"""Train a LightGBM model with two planted faults on synthetic loans, and validate its text file.

Run `.venv/bin/python examples/boosted/run.py [DIRECTORY [FORMATS]]`. It needs the `lightgbm` extra. The faults:

- In the training data, risk falls again at a high debt-to-income ratio, because only the best of those applicants
  were approved. The model learns that reversal, against the sign that model.yaml declares.
- Out of time, broker loans to young borrowers default at far higher odds than before.
"""

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from scipy import special

import govreport

SPEC_PATH = Path(__file__).with_name("model.yaml")
SEED = 15
INPUTS = ["bureau_score", "debt_to_income", "utilisation", "age", "channel"]
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 5,
    "min_data_in_leaf": 200,
    "seed": SEED,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


def draw_loans(rng, row_count, segment_odds_ratio=1.0):
    loans = pd.DataFrame(
        {
            "bureau_score": rng.normal(680, 50, row_count).round(),
            "debt_to_income": rng.uniform(5, 65, row_count).round(1),
            "utilisation": rng.beta(2, 3, row_count).round(2),
            "age": rng.integers(21, 71, row_count),
            "channel": pd.Categorical(rng.choice(["branch", "broker", "online"], row_count, p=[0.45, 0.25, 0.3])),
        }
    )
    log_odds = (
        -3.9
        - 0.018 * (loans.bureau_score - 680)
        + np.interp(loans.debt_to_income, [5, 45, 65], [-0.8, 1.0, -0.3])
        + 1.2 * loans.utilisation
        + 1.3 * (loans.utilisation > 0.55) * (loans.debt_to_income < 25)
        - 0.012 * (loans.age - 45)
        + 0.25 * (loans.channel == "broker")
        + np.log(segment_odds_ratio) * ((loans.channel == "broker") & (loans.age <= 30))
    )
    return loans.assign(default=(rng.random(row_count) < special.expit(log_odds)).astype(int))


def validate_model(output_directory):
    """Train the model, save it as model.txt in `output_directory`, and return its validation."""
    rng = np.random.default_rng(SEED)
    dev, holdout = draw_loans(rng, 30_000), draw_loans(rng, 10_000)
    oot = draw_loans(rng, 20_000, segment_odds_ratio=2.5)
    booster = lightgbm.train(PARAMETERS, lightgbm.Dataset(dev[INPUTS], dev.default), num_boost_round=150)
    model_path = output_directory / "model.txt"
    output_directory.mkdir(parents=True, exist_ok=True)
    booster.save_model(model_path)
    return govreport.validate(SPEC_PATH, dev=dev, val=holdout, oot=oot, estimator=model_path)


def write_report(output_directory="report/boosted", formats="html,pdf"):
    return validate_model(Path(output_directory)).write(output_directory, formats)


if __name__ == "__main__":
    print(*write_report(*sys.argv[1:]), sep="\n")
