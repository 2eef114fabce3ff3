"""Third-party programs that read the output files, and the inputs from which those files are generated."""

import json
import os
import shutil
import subprocess
from unittest import mock

import numpy as np
import pytest

import govreport
from helpers.fixtures import AS_OF, SPEC, make_loan_frame

ID_PREFIXES = ("ACCT7", "ACCT14", "ACCT21")  # of the ids in dev.csv, val.csv and new.csv
# Each has triggered a bug: in matplotlib's mathtext, HTML escaping, spreadsheet formulas and XlsxWriter's XML.
SPECIAL_CHARACTER_LABELS = ["$5k (10%) to $9k", "<script>alert(1)</script>", "=1+1", "<r>x</r>"]
NON_LATIN_LABELS = ["Αθήνα", "Москва", "北京"]
_PROGRAM_TIMEOUT_SECONDS = 300
_MAX_OUTPUT_LENGTH = 3000


def write_inputs(directory):
    """Write model.yaml, its two samples and a later file, new.csv. `val` has drifted, so that some checks are red."""
    directory.mkdir(exist_ok=True)
    frames = {
        "dev": make_loan_frame(),
        "val": make_loan_frame(seed=1, shift=0.7, lift=0.7),
        "new": make_loan_frame(seed=2),
    }
    for name, frame in frames.items():
        frame.assign(id="ACCT" + frame.id.astype(str)).to_csv(directory / f"{name}.csv", index=False)
    samples = {"dev": "dev.csv", "val": {"file": str(directory / "val.csv"), "role": "val"}}
    spec_path = directory / "model.yaml"
    spec_path.write_text(json.dumps(SPEC | {"id": "id", "samples": samples}))
    return spec_path


def validate_with_labels(labels, **options):
    """Validate a model with a categorical predictor whose levels are `labels`.

    The second sample is named `_late`, because matplotlib's legends omit labels that start with an underscore.
    """
    dev, val = (make_loan_frame(seed=seed) for seed in (0, 1))
    dev["place"] = val["place"] = np.resize(labels, len(dev))
    spec = SPEC | {"predictors": {"x": "numeric", "place": {"type": "categorical", "reference": labels[0]}}}
    return govreport.validate(spec, dev, {"_late": val}, as_of=AS_OF, **options)


def find_program(name):
    """Return the path of the executable `name`, or skip the test."""
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def run_program(name, *arguments):
    """Return the standard output of the program, which must exit with status 0."""
    command = [find_program(name), *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=_PROGRAM_TIMEOUT_SECONDS)
    assert process.returncode == 0, process.stdout[-_MAX_OUTPUT_LENGTH:] + process.stderr[-_MAX_OUTPUT_LENGTH:]
    return process.stdout


def extract_page_texts(pdf_path):
    """Return the text of each page, with whitespace collapsed."""
    *pages, _ = run_program("pdftotext", "-layout", pdf_path, "-").split("\f")  # a form feed ends every page
    return [" ".join(page.split()) for page in pages]


def convert_with_libreoffice(output_directory, extension, *input_paths):
    """Return the converted paths. A separate profile stops LibreOffice from delegating to a running instance."""
    profile_option = f"-env:UserInstallation={(output_directory / 'profile').as_uri()}"
    run_program(
        "soffice", profile_option, "--headless", "--convert-to", extension, "--outdir", output_directory, *input_paths
    )
    return [output_directory / f"{path.stem}.{extension}" for path in input_paths]


def assert_valid_pdfa(*pdf_paths):
    # In a process this short, the optimizing compiler and the parallel collector cost more CPU time than they save.
    with mock.patch.dict(os.environ, JAVA_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"):
        output = run_program("verapdf", "--flavour", "3a", "--format", "text", "--verbose", *pdf_paths)
    assert [line.split()[0] for line in output.splitlines() if line.strip()] == ["PASS"] * len(pdf_paths)
