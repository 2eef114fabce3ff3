"""Shared code of the peer jobs, which run on Python 3.11 as: python PEER_job.py DEV.csv OOT.csv REPORT.html

Import this module before a peer's library: importing it disables telemetry and blocks network access.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd

TARGET = "bad"
NETWORK_AUDIT_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}


class JobInputs(NamedTuple):
    dev: pd.DataFrame
    oot: pd.DataFrame
    numeric_columns: list[str]
    categorical_columns: list[str]
    report_path: Path

    @property
    def predictors(self):
        return self.numeric_columns + self.categorical_columns


def read_inputs():
    """Parse the command line and read both CSV files. Every column but `TARGET` is a predictor."""
    parser = argparse.ArgumentParser()
    for name in ("dev_path", "oot_path", "report_path"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    dev = pd.read_csv(options.dev_path)
    numeric_columns = [name for name in dev.select_dtypes("number") if name != TARGET]
    categorical_columns = list(dev.select_dtypes(exclude="number"))
    return JobInputs(dev, pd.read_csv(options.oot_path), numeric_columns, categorical_columns, options.report_path)


def build_design_matrices(inputs):
    """Return the development and out-of-time predictors, with indicators for the development sample's levels."""
    dtypes = {name: pd.CategoricalDtype(sorted(inputs.dev[name].unique())) for name in inputs.categorical_columns}
    return [
        pd.get_dummies(frame[inputs.predictors].astype(dtypes), drop_first=True, dtype=float)
        for frame in (inputs.dev, inputs.oot)
    ]


def write_html(path, fragments):
    path.write_text("\n".join(['<!doctype html><meta charset="utf-8">', *fragments]), encoding="utf-8")


def _block_network_access(event, arguments):
    """Raise before Python's socket module resolves a name, connects or sends a datagram."""
    if event in NETWORK_AUDIT_EVENTS:
        message = f"Blocked {event}{arguments}: a peer job must not use the network."
        print(message, file=sys.stderr)  # visible even if the library catches the exception
        raise PermissionError(message)


os.environ["DO_NOT_TRACK"] = "1"
os.environ["EVIDENTLY_DISABLE_TELEMETRY"] = "1"
os.environ["VALIDMIND_LLM_DESCRIPTIONS_ENABLED"] = "0"
os.environ["VALIDMIND_INTERACTIVE_FIGURES"] = "false"
os.environ["MPLBACKEND"] = "Agg"
sys.addaudithook(_block_network_access)
