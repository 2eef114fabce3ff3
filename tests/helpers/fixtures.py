"""Synthetic loans from a known model, their specs, and an in-process CLI runner."""

import contextlib
import io
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import expit

from govreport.cli.commands import main

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
AS_OF = "2026-12-31"
SPEC = {
    "model": {"name": "Test model"},
    "target": {"column": "bad", "event": 1},
    "predictors": {"x": "numeric", "z": "numeric", "channel": "categorical"},
}
SCORE_COLUMN_SPEC = {"model": "Scored", "target": "bad", "score": {"column": "pd", "kind": "probability"}}
EQUATION = {
    "intercept": -2.2,
    "coefficients": {"x": 1.0, "z": -0.7, "channel": {"branch": 0, "broker": 0.6, "web": 0.3}},
}


def make_loan_frame(rows=3000, seed=0, shift=0.0, lift=0.0):
    """Return `rows` loans, with the probability from EQUATION in `pd`.

    `shift` is the mean of `x`. `lift` is added to the log-odds from which `bad` is drawn, but not to those of `pd`.
    """
    rng = np.random.default_rng(seed)
    x = rng.normal(shift, 1, rows).round(3)
    z = rng.normal(0, 1, rows).round(3)
    channel = rng.choice(["branch", "broker", "web"], rows, p=[0.5, 0.2, 0.3])
    log_odds = -2.2 + x - 0.7 * z + 0.6 * (channel == "broker") + 0.3 * (channel == "web")
    bad = (rng.random(rows) < expit(log_odds + lift)).astype(int)
    ids = np.arange(rows) + 7_000_000 * (seed + 1)
    return pd.DataFrame({"id": ids, "x": x, "z": z, "channel": channel, "pd": expit(log_odds), "bad": bad})


def get_check(results, name, sample=None, subject=None):
    """Return the only check with id `name` and `subject`. A `sample` of None matches every sample."""
    [match] = [
        check
        for check in results.record.checks
        if (check.id, check.subject) == (name, subject) and sample in (None, check.sample)
    ]
    return match


class CliResult(NamedTuple):
    code: int
    out: str
    err: str


def run_cli(*arguments):
    """Run the CLI in this process, and capture its exit code and output."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.object(sys, "argv", ["govreport", *map(str, arguments)]),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        try:
            main()
            exit_code = 0
        except SystemExit as system_exit:
            exit_code = system_exit.code
    return CliResult(exit_code, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode())
