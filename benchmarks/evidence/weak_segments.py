"""How often `weak_segment` is breached, for sound models and planted faults. Usage: weak_segments.py [RUN_COUNT]"""

import sys

import numpy as np
from loan_book import DEVELOPMENT_YEAR, PREDICTOR_SPECS, TEST_YEAR, LoanBook
from scipy import special

REGION_EFFECTS = np.linspace(-0.5, 0.5, 12)


def select_rows(frame, share):
    """Select `share` of the rows, by two independent inputs."""
    tail = share**0.5
    return (frame.age.rank(pct=True) <= tail) & (frame.months_employed.rank(pct=True) > 1 - tail)


def flatten_segment(frame, log_odds):
    in_segment = frame.age.rank(pct=True) <= 0.1
    return np.where(in_segment, special.logit(special.expit(log_odds[in_segment]).mean()), log_odds)


def add_regions(book, frame):
    regions = book.rng.integers(len(REGION_EFFECTS), size=len(frame))
    probabilities = special.expit(book.compute_log_odds(frame) + REGION_EFFECTS[regions])
    return book.redraw_outcomes(frame.assign(region=[f"R{region}" for region in regions]), probabilities)


SCENARIOS = {
    "sound": lambda frame, log_odds: log_odds,
    "sound, with 12 regions": lambda frame, log_odds: log_odds,
    "level shift, odds x 1.6": lambda frame, log_odds: log_odds + np.log(1.6),
    "odds x 2 in 5%, one input": lambda frame, log_odds: log_odds + np.log(2) * (frame.age.rank(pct=True) <= 0.05),
    "odds x 2 in 5%, two inputs": lambda frame, log_odds: log_odds + np.log(2) * select_rows(frame, 0.05),
    "odds x 2 in 10%, two inputs": lambda frame, log_odds: log_odds + np.log(2) * select_rows(frame, 0.1),
    "no ranking in 10%": flatten_segment,
}


def run_scenario(name, seed):
    """Return whether `weak_segment` is breached, and whether the recommendation is `keep`."""
    book = LoanBook(np.random.default_rng(seed))
    dev, oot = book.draw_sample(DEVELOPMENT_YEAR), book.draw_sample(TEST_YEAR)
    oot = book.redraw_outcomes(oot, special.expit(SCENARIOS[name](oot, book.compute_log_odds(oot))))
    spec = book.build_spec()
    if "regions" in name:
        dev, oot = add_regions(book, dev), add_regions(book, oot)
        spec = book.build_spec(predictors=PREDICTOR_SPECS | {"region": "categorical"})
    run = book.validate(dev, spec, oot=oot).record
    is_breached = any(check.id == "weak_segment" and check.is_breach for check in run.checks)
    return is_breached, run.recommendation.action == "keep"


if __name__ == "__main__":
    run_count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for name in SCENARIOS:
        breach_rate, keep_rate = np.mean([run_scenario(name, seed) for seed in range(run_count)], axis=0)
        print(f"{name:30} breached {breach_rate:6.1%}   keep {keep_rate:6.1%}", flush=True)
