"""Verifying and signing PDFs.

Rendering a PDF is slow, so the tests work on copies of one validation and its review. They are in one file because
pytest-xdist distributes by file, and each worker would render both again.
"""

import asyncio
import datetime
import hashlib
import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pikepdf
import pytest
from asn1crypto import keys as asn1_keys
from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from helpers.external_tools import ID_PREFIXES, assert_valid_pdfa, extract_page_texts, write_inputs
from helpers.fixtures import AS_OF, SCORE_COLUMN_SPEC, SPEC, make_loan_frame, run_cli
from helpers.shell_scripts import run_cli_in_subprocess

import govreport
from govreport.audit import page_verification, reproduction
from govreport.rendering.registry import build_attachments
from govreport.report.document import STATUS_COLOURS
from govreport.results.run import Run
from govreport.results.versions import get_versions
from govreport.storage.pdf_attachments import SEAL_FILE_NAME, attach_files
from govreport.storage.results_json import load_stored_run, serialize_run

with warnings.catch_warnings(action="ignore"):  # pyHanko imports the deprecated DSA classes of cryptography
    from pyhanko.pdf_utils.generic import pdf_string
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign.signers import PdfTimeStamper
    from pyhanko.sign.timestamps import DummyTimeStamper
    from pyhanko.sign.validation import DocumentSecurityStore

PASSPHRASE = "only for this test"

# PDF content stream operators
SET_FILL_COLOUR = "rg"
SHOW_TEXT = "TJ"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("original-workspace")


@pytest.fixture(scope="module")
def validation_pdf(workspace):
    govreport.validate(write_inputs(workspace / "data"), as_of=AS_OF).write(workspace / "run", "html,pdf,docx,xlsx")
    return workspace / "run/report.pdf"


@pytest.fixture(scope="module")
def review_pdf(workspace, validation_pdf):
    options = "--data", workspace / "data/new.csv", "--as-of", "2027-03-31", "--format", "pdf"
    assert run_cli("review", validation_pdf, *options, "--out", workspace / "review").code == 0
    return workspace / "review/report.pdf"


@pytest.fixture
def data_directory(workspace, validation_pdf, tmp_path):
    return shutil.copytree(workspace / "data", tmp_path / "data")


@pytest.fixture
def pdf_copy(validation_pdf, tmp_path):
    return shutil.copy(validation_pdf, tmp_path / "copy.pdf")


def assert_verify_answer(*arguments, expected):
    """Run `verify`, assert the first report's answer and the exit code, and return stdout on one line."""
    result = run_cli("verify", *arguments)
    assert not result.err
    assert result.out.splitlines()[0].endswith(f": {expected}"), result.out
    assert result.code == (0 if expected in ("intact", "reproduced") else 1)
    return " ".join(result.out.split())


def edit_pdf(path, apply_edit):
    with pikepdf.open(path, allow_overwriting_input=True) as pdf:
        apply_edit(pdf)
        pdf.save(path)


def reseal_pdf(path, run=None):
    """Recompute every digest. With `run`, embed it and set `restyled`, so that the page text is not compared."""
    stored = serialize_run(run) if run else load_stored_run(path)
    attachments = build_attachments(stored)
    path.write_bytes(attach_files(path.read_bytes(), attachments, stored.run.as_of, restyled=run is not None))


def test_pdf_embeds_record_and_manifest(workspace, validation_pdf):
    with pikepdf.open(validation_pdf) as pdf:
        files = {name: file.get_file().read_bytes() for name, file in pdf.attachments.items()}
    assert set(files) == {"results.json", "spec.yaml", "policy.yaml", "notes.yaml", "manifest.json", SEAL_FILE_NAME}
    assert files["results.json"] == (workspace / "run/results.json").read_bytes()
    manifest = json.loads(files["manifest.json"])
    dev_content = (workspace / "data/dev.csv").read_bytes()
    dev_input = manifest["inputs"][0]
    assert (dev_input["name"], dev_input["size"]) == ("dev.csv", len(dev_content))
    assert dev_input["sha256"] == hashlib.sha256(dev_content).hexdigest()
    assert dev_input["read"]
    assert {"govreport", "numpy", "weasyprint"} <= set(manifest["versions"])


@pytest.mark.parametrize("fixture_name", ["validation_pdf", "review_pdf"])
def test_first_page_has_summary_and_every_page_has_run_id(fixture_name, request):
    pdf = request.getfixturevalue(fixture_name)
    pages = extract_page_texts(pdf)
    run = govreport.load(pdf).record
    assert "Recommendation" in pages[0] and "not signed" in pages[0] and "Contents" in pages[1][:100]
    for number, page in enumerate(pages, 1):
        assert run.run_id in page and f"Page {number} of {len(pages)}" in page


def test_output_is_independent_of_directory_and_time_zone(validation_pdf, tmp_path):
    write_inputs(tmp_path)
    arguments = [sys.executable, "-m", "govreport", "validate", "model.yaml", "--as-of", AS_OF, "--out", "rerun"]
    environment = os.environ | {"TZ": "LINT-14", "PYTHONHASHSEED": "7"}
    subprocess.run(arguments, cwd=tmp_path, env=environment, check=True, capture_output=True)
    for name in ("results.json", "report.html", "report.pdf"):
        assert (tmp_path / "rerun" / name).read_bytes() == validation_pdf.with_name(name).read_bytes(), name


def read_decompressed_bytes(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as package:
            return b"".join(map(package.read, package.namelist()))
    if path.suffix != ".pdf":
        return path.read_bytes()
    stream = io.BytesIO()
    with pikepdf.open(path) as pdf:
        pdf.save(stream, qdf=True, object_stream_mode=pikepdf.ObjectStreamMode.disable)
    return stream.getvalue() + "".join(extract_page_texts(path)).encode()


def test_outputs_contain_no_row_ids_or_local_paths(workspace, validation_pdf, review_pdf):
    for path in (*validation_pdf.parent.iterdir(), *review_pdf.parent.iterdir()):
        content = read_decompressed_bytes(path)
        assert b"Test model" in content or path.name in ("notes.yaml", ".govreport.json")
        for private_text in (*ID_PREFIXES, workspace.name, sys.prefix, "site-packages"):
            assert private_text.encode() not in content, path.name


def test_killed_process_preserves_existing_output(validation_pdf, tmp_path):
    output_directory = shutil.copytree(validation_pdf.parent, tmp_path / "out")
    script = (
        "import os, sys, govreport; os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "govreport.load(sys.argv[1]).with_notes({'opinion': 'New'}).write(sys.argv[1], 'json')"
    )
    assert subprocess.run([sys.executable, "-c", script, output_directory]).returncode == -signal.SIGKILL
    for path in validation_pdf.parent.iterdir():
        assert (output_directory / path.name).read_bytes() == path.read_bytes()
    govreport.load(output_directory).write(output_directory, "json")
    assert {path.name for path in output_directory.iterdir()} == {path.name for path in validation_pdf.parent.iterdir()}


def test_intact_answer_lists_unchecked_items(validation_pdf):
    output = assert_verify_answer(validation_pdf, expected="intact")
    assert "tables read as in the record" in output
    assert "not checked The figures against the data" in output and "not checked Forgery" in output


def test_messages_name_no_cli_option(validation_pdf, signed_pdf):
    for verification in govreport.verify(validation_pdf, signed_pdf):
        assert verification.unchecked
        assert not any("--" in message for message in verification.unchecked)


def test_run_computed_by_another_release_is_intact(validation_pdf, monkeypatch):
    monkeypatch.setattr(page_verification, "get_versions", lambda: get_versions() | {"govreport": "99.0"})
    output = assert_verify_answer(validation_pdf, expected="intact")
    assert "not checked The pages' text" in output


def test_missing_data_directory_is_rejected(validation_pdf, tmp_path):
    with pytest.raises(govreport.InputError) as error:
        govreport.verify(validation_pdf, data_dir=tmp_path / "absent")
    assert error.value.code == "directory_not_found"
    assert "`data_dir`" in error.value.remedy


def test_resaved_pdf_is_intact(pdf_copy):
    edit_pdf(pdf_copy, lambda _: None)
    assert_verify_answer(pdf_copy, expected="intact")


def test_renamed_inputs_are_found_by_hash(validation_pdf, data_directory):
    (data_directory / "old").mkdir()
    (data_directory / "dev.csv").rename(data_directory / "old/extract [1].csv")
    assert_verify_answer(validation_pdf, "--data-dir", data_directory, expected="reproduced")


def test_changed_input_is_named(validation_pdf, data_directory):
    (data_directory / "val.csv").write_text((data_directory / "val.csv").read_text().replace(",0\n", ",1\n", 1))
    output = assert_verify_answer(validation_pdf, "--data-dir", data_directory, expected="inputs changed")
    assert "val.csv has changed" in output and "dev.csv" not in output


def embed_inflated_auc(path):
    run = govreport.load(path).record
    inflated_sample = run.samples["val"].replace_fields(auc=0.99)
    reseal_pdf(path, run.replace_fields(samples=run.samples | {"val": inflated_sample}))


def test_differing_values_are_listed(pdf_copy, data_directory):
    embed_inflated_auc(pdf_copy)
    output = assert_verify_answer(pdf_copy, "--data-dir", data_directory, expected="numbers differ")
    assert "samples.val.auc is 0.99 in the report, and 0.7" in output


def test_version_change_fails_only_if_values_differ(pdf_copy, data_directory, monkeypatch):
    monkeypatch.setattr(reproduction, "get_versions", lambda: get_versions() | {"scipy": "99.0"})
    version_change = f"scipy {get_versions()['scipy']} then, 99.0 now"
    output = assert_verify_answer(pdf_copy, "--data-dir", data_directory, expected="reproduced")
    assert version_change in output
    embed_inflated_auc(pdf_copy)
    output = assert_verify_answer(pdf_copy, "--data-dir", data_directory, expected="method changed")
    assert version_change in output


def test_holdout_of_directory_input_with_notes_is_reproduced(pdf_copy, data_directory):
    (data_directory / "parts").mkdir()
    for seed in (3, 4):
        make_loan_frame(seed=seed).to_parquet(data_directory / f"parts/{seed}.parquet")
    results = govreport.validate(SPEC, data_directory / "parts", holdout=0.3, policy="classic", as_of=AS_OF)
    notes = {
        "results": results.record.results_id,
        "overrides": [{"check": "psi", "status": "amber", "by": "Validator", "reason": "Prudence"}],
        "sign_offs": [{"role": "Validator", "name": "Validator", "date": AS_OF}],
    }
    reseal_pdf(pdf_copy, results.with_notes(notes).record)
    output = assert_verify_answer(pdf_copy, "--data-dir", data_directory, expected="reproduced")
    assert "not checked The pages' text" in output


def test_dataframe_input_is_not_reproduced(pdf_copy, data_directory):
    reseal_pdf(pdf_copy, govreport.validate(SPEC, make_loan_frame(), as_of=AS_OF).record)
    output = assert_verify_answer(pdf_copy, "--data-dir", data_directory, expected="not reproduced")
    assert "was a DataFrame" in output


def is_red_fill(operands):
    return [round(float(operand), 3) for operand in operands] == get_status_rgb("red")


def get_status_rgb(status):
    return [round(byte / 255, 3) for byte in bytes.fromhex(STATUS_COLOURS[status].removeprefix("#"))]


def recolour_red_as_green(pdf):
    instructions = []
    replacement_count = 0
    for operands, operator in pikepdf.parse_content_stream(pdf.pages[0]):
        if str(operator) == SET_FILL_COLOUR and is_red_fill(operands):
            operands = get_status_rgb("green")
            replacement_count += 1
        instructions.append((operands, operator))
    assert replacement_count
    pdf.pages[0].Contents = pdf.make_stream(pikepdf.unparse_content_stream(instructions))


def remove_red_text(pdf):
    instructions = []
    is_red = False
    for operands, operator in pikepdf.parse_content_stream(pdf.pages[0]):
        if str(operator) == SET_FILL_COLOUR:
            is_red = is_red_fill(operands)
        if not (is_red and str(operator) == SHOW_TEXT):
            instructions.append((operands, operator))
    pdf.pages[0].Contents = pdf.make_stream(pikepdf.unparse_content_stream(instructions))


def add_opaque_annotation(pdf):
    annotation = pikepdf.Dictionary(Subtype=pikepdf.Name.Square, Rect=[50, 600, 250, 700], IC=[0, 1, 0])
    pdf.pages[0].Annots = pikepdf.Array([annotation])


def remove_page(pdf):
    del pdf.pages[2]


def edit_embedded_status(pdf):
    file = pdf.attachments["results.json"].get_file()
    file.obj.write(file.read_bytes().replace(b'"status": "red"', b'"status": "green"', 1))


@pytest.mark.parametrize(
    ("apply_edit", "expected_message"),
    [
        (recolour_red_as_green, "Changed since it was written: page 1."),
        (add_opaque_annotation, "Changed since it was written: page 1."),
        (remove_page, "but was written with"),
        (edit_embedded_status, "does not match its own digest"),
        (lambda pdf: pdf.attachments["policy.yaml"].get_file().obj.write(b"{}"), "removed: policy.yaml"),
        (lambda pdf: pdf.attachments.pop(SEAL_FILE_NAME), "seal"),
    ],
)
def test_pdf_edit_is_detected(pdf_copy, apply_edit, expected_message):
    edit_pdf(pdf_copy, apply_edit)
    output = assert_verify_answer(pdf_copy, expected="altered")
    assert expected_message in output


def test_removed_page_is_detected_after_resealing(pdf_copy):
    edit_pdf(pdf_copy, remove_page)
    reseal_pdf(pdf_copy)
    assert_verify_answer(pdf_copy, expected="altered")


def test_removed_status_is_detected_after_resealing(pdf_copy):
    edit_pdf(pdf_copy, remove_red_text)
    reseal_pdf(pdf_copy)
    output = assert_verify_answer(pdf_copy, expected="altered")
    assert "the overall status" in output


def test_removed_decision_is_detected_with_released_templates(tmp_path):
    style = {"templates": str(Path(__file__).parents[1] / "rendering/released_templates")}
    notes = {"decision": {"outcome": "rejected"}}
    results = govreport.validate(SCORE_COLUMN_SPEC, make_loan_frame(), as_of=AS_OF, notes=notes)
    results.write(tmp_path, "pdf", style=style)
    pdf_path = tmp_path / "report.pdf"
    assert "Its decision, status, sign-offs and tables read as" in assert_verify_answer(pdf_path, expected="intact")
    edit_pdf(pdf_path, remove_red_text)
    reseal_pdf(pdf_path)
    assert "the decision" in assert_verify_answer(pdf_path, expected="altered")


def create_blank_pdf():
    stream = io.BytesIO()
    with pikepdf.new() as pdf:
        pdf.add_blank_page()
        pdf.save(stream)
    return stream.getvalue()


def encrypt_pdf(content):
    stream = io.BytesIO()
    with pikepdf.open(io.BytesIO(content)) as pdf:
        pdf.save(stream, encryption=pikepdf.Encryption(user="a", owner="b"))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("corrupt_content", "expected_code"),
    [
        (lambda _: create_blank_pdf(), "missing_attachment"),
        (encrypt_pdf, "encrypted_pdf"),
        (lambda content: content[: len(content) // 2], "damaged_pdf"),
        (lambda content: content[:-8], "damaged_pdf"),
        (lambda content: content[:5000] + content[-5000:], "damaged_pdf"),
        (lambda _: b"<html>", "not_pdf"),
    ],
)
def test_invalid_pdf_exits_with_code_2(pdf_copy, corrupt_content, expected_code):
    pdf_copy.write_bytes(corrupt_content(pdf_copy.read_bytes()))
    with pytest.raises(govreport.InputError) as error:
        govreport.verify(pdf_copy)
    assert error.value.code == expected_code
    for result in (run_cli("verify", pdf_copy), run_cli("portfolio", pdf_copy, "--out", pdf_copy.parent / "pack")):
        assert (result.code, result.out) == (2, "")
        assert error.value.cause in " ".join(result.err.split())
        assert "copy.pdf" in result.err


@pytest.mark.parametrize("reference_type", ["absolute", "relative", "symlink"])
def test_input_outside_data_directory_is_not_read(pdf_copy, data_directory, reference_type):
    outside_path = (data_directory / "dev.csv").rename(data_directory.parent / "dev.csv")
    if reference_type == "symlink":
        (data_directory / "dev.csv").symlink_to(outside_path)
    else:
        name = str(outside_path) if reference_type == "absolute" else "../dev.csv"
        values = govreport.load(pdf_copy).record.model_dump(mode="json")
        values["manifest"]["inputs"][0]["name"] = name
        values["spec"]["samples"]["dev"]["file"] = name
        reseal_pdf(pdf_copy, Run.model_validate(values))
    assert_verify_answer(pdf_copy, "--data-dir", data_directory, expected="inputs changed")


def test_record_with_equation_file_is_not_reproduced(pdf_copy, data_directory):
    values = govreport.load(pdf_copy).record.model_dump(mode="json")
    values["spec"]["equation"] = {"file": str(data_directory.parent / "estimates.csv")}
    reseal_pdf(pdf_copy, Run.model_validate(values))
    output = assert_verify_answer(pdf_copy, "--data-dir", data_directory, expected="not reproduced")
    assert "outside its manifest" in output


def test_chain_is_reproduced(validation_pdf, review_pdf, data_directory):
    verifications = govreport.verify(review_pdf, validation_pdf, data_dir=data_directory)
    assert [verification.answer for verification in verifications] == ["reproduced", "reproduced"]
    assert f"The chain holds over 1 earlier run, back to {AS_OF}." in verifications[0].confirmed


def test_previous_run_is_found_in_data_directory(validation_pdf, review_pdf, data_directory):
    shutil.copy(validation_pdf, data_directory)
    output = assert_verify_answer(review_pdf, "--data-dir", data_directory, expected="reproduced")
    assert "not checked The earlier runs against their own data" in output


def test_review_without_previous_run_is_partly_reproduced(review_pdf, data_directory):
    output = assert_verify_answer(review_pdf, "--data-dir", data_directory, expected="partly reproduced")
    assert "was not supplied" in output


def test_substituted_previous_run_is_detected(review_pdf, data_directory):
    govreport.validate(SPEC, make_loan_frame(seed=5), as_of=AS_OF).write(data_directory / "run", "json")
    output = assert_verify_answer(review_pdf, "--data-dir", data_directory, expected="inputs changed")
    assert "not the one that the next run refers to" in output


def test_pdf_is_accepted_as_run_source(validation_pdf, review_pdf, tmp_path):
    assert govreport.load(review_pdf).record.previous.digest == govreport.load(validation_pdf.parent).record.digest
    assert run_cli("portfolio", review_pdf, "--format", "html", "--out", tmp_path).code == 0
    assert "Test model" in (tmp_path / "portfolio.html").read_text("utf-8")


class KeyPair(NamedTuple):
    private_key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate


def create_key_pair(common_name, issuer=None, days_until_expiry=1):
    """Return a key and its certificate, which is a self-signed root if `issuer` is None."""
    private_key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
    is_root = issuer is None
    key_usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_root,
        crl_sign=is_root,
        encipher_only=False,
        decipher_only=False,
    )
    issuer_key = private_key if is_root else issuer.private_key
    issuer_name = subject if is_root else issuer.certificate.subject
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder(issuer_name, subject, private_key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=9))
        .not_valid_after(now + datetime.timedelta(days=days_until_expiry))
        .add_extension(x509.BasicConstraints(ca=is_root, path_length=None), critical=True)
        .add_extension(key_usage, critical=True)
        .sign(issuer_key, hashes.SHA256())
    )
    return KeyPair(private_key, certificate)


@pytest.fixture(scope="module")
def shared_key_directory(tmp_path_factory):
    """A directory with two root certificates, and three signing keys issued by the first."""
    directory = tmp_path_factory.mktemp("keys")
    root = create_key_pair("Test root")
    for name, key_pair in {"root": root, "other": create_key_pair("Other root")}.items():
        (directory / f"{name}.pem").write_bytes(key_pair.certificate.public_bytes(serialization.Encoding.PEM))
    encryption = serialization.BestAvailableEncryption(PASSPHRASE.encode())
    for name, days_until_expiry in {"validator": 1, "approver": 1, "expired": -1}.items():
        private_key, certificate = create_key_pair(name, root, days_until_expiry)
        content = pkcs12.serialize_key_and_certificates(None, private_key, certificate, None, encryption)
        (directory / f"{name}.p12").write_bytes(content)
    return directory


def set_signing_environment(monkeypatch):
    """Set the passphrase, and disable sockets."""
    monkeypatch.setenv("GOVREPORT_PASSPHRASE", PASSPHRASE)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("unexpected network connection"))


@pytest.fixture
def key_directory(shared_key_directory, monkeypatch):
    set_signing_environment(monkeypatch)
    return shared_key_directory


@pytest.fixture(scope="module")
def signed_content(validation_pdf, shared_key_directory):
    path = shutil.copy(validation_pdf, shared_key_directory / "signed.pdf")
    with pytest.MonkeyPatch.context() as monkeypatch:
        set_signing_environment(monkeypatch)
        assert run_cli("sign", path, "--key", shared_key_directory / "validator.p12").code == 0
    return path.read_bytes()


@pytest.fixture
def signed_pdf(pdf_copy, signed_content, key_directory):
    pdf_copy.write_bytes(signed_content)
    return pdf_copy


def test_signature_is_validated_against_trust_roots(signed_pdf, key_directory):
    output = assert_verify_answer(signed_pdf, "--trust", key_directory / "root.pem", expected="intact")
    assert "validator, under a root that you trust" in output
    assert_verify_answer(signed_pdf, "--trust", key_directory / "other.pem", expected="not trusted")
    output = assert_verify_answer(signed_pdf, expected="intact")
    assert "not checked Who signed it" in output
    assert b"/ETSI.CAdES.detached" in signed_pdf.read_bytes()


def test_second_signature_keeps_first_valid(signed_pdf, key_directory):
    govreport.sign(signed_pdf, key_directory / "approver.p12", PASSPHRASE)
    output = assert_verify_answer(signed_pdf, "--trust", key_directory / "root.pem", expected="intact")
    assert output.count("Signed by") == 2


def test_missing_or_expired_signature_is_not_trusted(pdf_copy, key_directory):
    assert_verify_answer(pdf_copy, "--trust", key_directory / "root.pem", expected="not trusted")
    govreport.sign(pdf_copy, key_directory / "expired.p12", PASSPHRASE)
    assert_verify_answer(pdf_copy, "--trust", key_directory / "root.pem", expected="not trusted")


def test_signature_detects_resealed_edit(signed_pdf, key_directory):
    embed_inflated_auc(signed_pdf)
    assert_verify_answer(signed_pdf, "--trust", key_directory / "root.pem", expected="altered")


def test_bytes_appended_after_signing_are_detected(signed_pdf, key_directory):
    signed_pdf.write_bytes(signed_pdf.read_bytes() + b"% more\n%%EOF\n")
    result = run_cli("verify", signed_pdf, "--trust", key_directory / "root.pem")
    assert (result.code, result.err) == (1, "")
    assert "Signed by" not in result.out


def add_document_timestamp(path):
    private_key = rsa.generate_private_key(65537, 2048)  # `DummyTimeStamper` supports only RSA
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Test authority")])
    now, one_day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, private_key.public_key(), 1, now - one_day, now + one_day)
    certificate_der = builder.sign(private_key, hashes.SHA256()).public_bytes(serialization.Encoding.DER)
    key_der = private_key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    certificate = asn1_x509.Certificate.load(certificate_der)
    timestamper = PdfTimeStamper(DummyTimeStamper(certificate, asn1_keys.PrivateKeyInfo.load(key_der)))
    with path.open("r+b") as file:
        timestamper.timestamp_pdf(IncrementalPdfFileWriter(file), "sha256", in_place=True)
    return certificate


def test_timestamp_and_validation_data_keep_signature_valid(signed_pdf, key_directory):
    certificate = add_document_timestamp(signed_pdf)
    output = assert_verify_answer(signed_pdf, "--trust", key_directory / "root.pem", expected="intact")
    assert "validator, under a root that you trust" in output and "Test authority" in output
    with signed_pdf.open("r+b") as file:
        DocumentSecurityStore.add_dss(file, None, certs=[certificate])
    assert_verify_answer(signed_pdf, "--trust", key_directory / "root.pem", expected="intact")


def test_timestamp_is_not_a_trusted_signature(pdf_copy, key_directory):
    add_document_timestamp(pdf_copy)
    assert_verify_answer(pdf_copy, expected="intact")
    assert_verify_answer(pdf_copy, "--trust", key_directory / "root.pem", expected="not trusted")


@pytest.mark.parametrize("is_edited_first", [True, False])
def test_edit_before_or_after_timestamp_is_detected(signed_pdf, is_edited_first):
    def append_catalog_edit(path):
        with path.open("r+b") as file:
            writer = IncrementalPdfFileWriter(file)
            writer.root["/Lang"] = pdf_string("fr")  # the seal does not cover this entry
            writer.update_root()
            writer.write_in_place()

    steps = [append_catalog_edit, add_document_timestamp]
    for apply_step in steps if is_edited_first else reversed(steps):
        apply_step(signed_pdf)
    assert "changed after it was signed" in assert_verify_answer(signed_pdf, expected="altered")


def test_sign_and_verify_work_inside_event_loop(signed_pdf, key_directory):
    async def add_second_signature():
        govreport.sign(signed_pdf, key_directory / "approver.p12", PASSPHRASE)

    asyncio.run(add_second_signature())
    assert signed_pdf.read_bytes().count(b"/ETSI.CAdES.detached") == 2


def test_concurrent_verification_is_intact_and_restores_qpdf_limits(validation_pdf):
    previous_limits = pikepdf.settings.set_qpdf_limits(flate_max_memory=2**30)
    with ThreadPoolExecutor(4) as pool:
        answers = [verification.answer for [verification] in pool.map(govreport.verify, [validation_pdf] * 4)]
    assert pikepdf.settings.set_qpdf_limits(**previous_limits) == {"flate_max_memory": 2**30}
    assert answers == ["intact"] * 4


def test_sign_rejects_wrong_passphrase_without_printing_it(pdf_copy, key_directory, monkeypatch):
    original_content = pdf_copy.read_bytes()
    monkeypatch.setenv("GOVREPORT_PASSPHRASE", "not this one")
    result = run_cli("sign", pdf_copy, "--key", key_directory / "validator.p12")
    assert result.code == 2
    assert "validator.p12" in result.err and "passphrase is wrong" in result.err
    assert "not this one" not in result.err
    assert pdf_copy.read_bytes() == original_content


def test_sign_rejects_altered_report(pdf_copy, key_directory):
    edit_pdf(pdf_copy, recolour_red_as_green)
    with pytest.raises(govreport.InputError) as error:
        govreport.sign(pdf_copy, key_directory / "validator.p12", PASSPHRASE)
    assert error.value.code == "report_altered"


def test_trust_root_must_be_certificate(signed_pdf, key_directory):
    result = run_cli("verify", signed_pdf, "--trust", key_directory / "validator.p12")
    assert result.code == 2
    assert "validator.p12" in result.err and "not a certificate" in result.err


def test_sign_extra_is_required_only_with_trust_roots(signed_pdf, key_directory):
    without_trust, with_trust = run_cli_in_subprocess(
        ["verify", signed_pdf],
        ["verify", signed_pdf, "--trust", key_directory / "root.pem"],
        setup_code="sys.modules['pyhanko'] = None",
    )
    assert without_trust.code == 0
    assert "govreport[sign]" in without_trust.out
    assert with_trust.code == 2
    assert "--trust" in with_trust.err and "govreport[sign]" in with_trust.err


def test_sign_has_no_passphrase_option():
    assert set(re.findall(r"--\w+", run_cli("sign", "--help").out)) == {"--key", "--help"}


def test_signed_pdf_is_not_replaced(validation_pdf, signed_pdf, tmp_path):
    output_directory = shutil.copytree(validation_pdf.parent, tmp_path / "out")
    shutil.copy(signed_pdf, output_directory / "report.pdf")
    with pytest.raises(govreport.InputError, match="digitally signed") as error:
        govreport.load(output_directory).write(output_directory, "pdf")
    assert error.value.code == "output_not_replaceable"


def test_unsigned_and_signed_pdfs_are_valid_pdfa(validation_pdf, review_pdf, signed_pdf):
    assert_valid_pdfa(validation_pdf, review_pdf, signed_pdf)
