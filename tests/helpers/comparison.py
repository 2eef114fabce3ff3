"""Runs a spec, and compares the records of two runs."""

import math

import numpy as np

import govreport
from helpers.fixtures import AS_OF, EQUATION, SPEC

MINIMAL_SPEC = {key: SPEC[key] for key in ("model", "target")}
EQUATION_SPEC = MINIMAL_SPEC | {"equation": EQUATION}
SCORE_COLUMN = {"column": "pd", "kind": "probability"}
SCALING = {"base_score": 600, "base_odds": 50, "points_to_double": 20}

_COMPARED_KEYS = ("status", "recommendation", "model", "challengers", "baseline", "samples", "checks")


def run_validation(spec, dev=None, val=None, **kwargs):
    return govreport.validate(spec, dev=dev, val=val, as_of=AS_OF, **kwargs)


def to_points(log_odds):
    """Convert `log_odds` to points as SCALING specifies."""
    return 600 + 20 * (-log_odds - np.log(50)) / np.log(2)


def get_exclusion_counts(sample):
    return {(exclusion.reason, exclusion.subject): exclusion.row_count for exclusion in sample.waterfall}


def flatten_values(value, path=""):
    """Yield (dotted path, scalar) for every scalar in nested dicts and lists."""
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten_values(child, f"{path}.{key}")
    else:
        yield path, value


def find_differences(first, second, ignoring=(), tolerance=1e-7):
    """Return both values, by path, of every metric, interval and status on which two `Results` differ.

    A path that contains a key listed in `ignoring` is skipped, as is a check with that id.
    `tolerance` is relative.
    """

    def flatten_results(results):
        record = results.to_dict()
        record["checks"] = [check for check in record["checks"] if check["id"] not in ignoring]
        return dict(flatten_values({key: record[key] for key in _COMPARED_KEYS}))

    first_values = flatten_results(first)
    second_values = flatten_results(second)

    def is_equal(path):
        if path not in first_values or path not in second_values:
            return False
        first_value, second_value = first_values[path], second_values[path]
        if isinstance(first_value, int | float) and isinstance(second_value, int | float):
            return math.isclose(first_value, second_value, rel_tol=tolerance, abs_tol=1e-8)
        return first_value == second_value

    return {
        path: (first_values.get(path), second_values.get(path))
        for path in sorted(first_values.keys() | second_values.keys())
        if set(path.split(".")).isdisjoint(ignoring) and not is_equal(path)
    }
