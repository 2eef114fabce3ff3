"""Versions of govreport, Python and the libraries."""

import platform
from functools import cache
from importlib.metadata import version

_RECORDED_DISTRIBUTIONS = [
    "govreport", "numpy", "pandas", "scipy", "statsmodels", "pyarrow", "pyreadstat", "python-calamine", "matplotlib",
    "weasyprint",
]  # fmt: skip


@cache
def get_versions() -> dict[str, str]:
    return {name: version(name) for name in _RECORDED_DISTRIBUTIONS} | {"python": platform.python_version()}
