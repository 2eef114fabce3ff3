"""The credentials in a data URL reach no error message and no stored run."""

import fsspec
import pytest
from helpers.fixtures import make_loan_frame

import govreport

SPEC = {"model": "Loans", "target": "bad", "predictors": {"x": "numeric"}}
LOANS = make_loan_frame(300)
URLS = ["memory://bucket/loans.csv?sig=SECRET", "memory://user:SECRET@loans.csv"]


@pytest.fixture(params=URLS)
def url(request):
    yield request.param
    filesystem = fsspec.filesystem("memory")
    if filesystem.exists(request.param):
        filesystem.rm_file(request.param)


def upload_frame(frame, url):
    fsspec.filesystem("memory").pipe_file(url, frame.to_csv(index=False).encode())


def test_run_stores_no_credentials(url):
    upload_frame(LOANS, url)
    record_json = govreport.validate(SPEC | {"samples": {"dev": url}}).record.model_dump_json()
    assert "loans.csv" in record_json
    assert "SECRET" not in record_json


@pytest.mark.parametrize(
    "frame", [None, LOANS.drop(columns="x"), LOANS.assign(x="text")], ids=["no file", "no column", "invalid cell"]
)
def test_error_shows_no_credentials(url, frame):
    if frame is not None:
        upload_frame(frame, url)
    with pytest.raises(govreport.InputError) as error_info:
        govreport.validate(SPEC, dev=url)
    error = error_info.value
    assert "loans.csv" in error.place
    assert "SECRET" not in f"{error} {error!r} {error.format_message(str)}"


def test_driver_error_shows_no_credentials(monkeypatch):
    """aiohttp reports an expired token with an exception that is no OSError, and quotes the URL."""

    def raise_forbidden(*_args, **_kwargs):
        raise RuntimeError(f"403, message='Forbidden', url='{URLS[0]}'")

    monkeypatch.setattr(type(fsspec.filesystem("memory")), "_open", raise_forbidden)
    with pytest.raises(govreport.InputError, match="Forbidden") as error_info:
        govreport.validate(SPEC, dev=URLS[0])
    assert "SECRET" not in str(error_info.value)
