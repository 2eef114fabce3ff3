import json
from pathlib import Path

import pytest

PUBLIC_DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data_directory():
    """The directory of public data sets, which is not part of the repository."""
    if not PUBLIC_DATA_DIRECTORY.is_dir():
        pytest.skip(f"the public data directory {PUBLIC_DATA_DIRECTORY} does not exist")
    return PUBLIC_DATA_DIRECTORY


@pytest.fixture(scope="session")
def published_values(public_data_directory):
    entries = json.loads((public_data_directory / "published.json").read_text())
    return {name: entry["published"] for name, entry in entries.items()}
