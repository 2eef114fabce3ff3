"""Fingerprints of files and directories."""

from hashlib import sha256

import pytest

from govreport.data.data_path import DataPath


@pytest.mark.parametrize("protocol", ["file", "memory"])
def test_fingerprints_follow_sha256sum(tmp_path, protocol):
    directory = DataPath.from_source(f"{protocol}://{tmp_path.as_posix()}")
    contents = {"a.csv": b"x\n1\n", "b.csv": b""}
    for name, content in (contents | {"_SUCCESS": b"ignored"}).items():
        directory.filesystem.pipe_file(f"{directory.path}/{name}", content)
    expected = [(len(content), sha256(content).hexdigest()) for content in contents.values()]
    assert [file.compute_fingerprint() for file in directory.list_files()] == expected
    listing = "".join(f"{sha256(content).hexdigest()}  {name}\n" for name, content in contents.items())
    assert directory.compute_fingerprint() == (4, sha256(listing.encode()).hexdigest())
