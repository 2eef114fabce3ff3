"""Identify a model file by its content, and deserialise it with its own library."""

import io
import pickle
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

lazy import joblib
lazy import skops.io

from govreport.errors import InputError, Parameter, format_quoted_list, require_extra
from govreport.models.adapters.lightgbm_models import parse_lightgbm_text
from govreport.models.adapters.xgboost_models import parse_xgboost_model

# Exact names, because these packages also contain functions that run code, such as `numpy.load`. They are in addition
# to the types that skops trusts, which include scikit-learn's public estimators and NumPy's arrays.
_TRUSTED_SKOPS_TYPES = frozenset({
    "collections.OrderedDict",
    "collections.defaultdict",
    "functools.partial",  # skops audits the function that it wraps
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._classification.accuracy_score",
    "sklearn.metrics._classification.brier_score_loss",
    "sklearn.metrics._classification.log_loss",
    "sklearn.metrics._ranking.average_precision_score",
    "sklearn.metrics._ranking.roc_auc_score",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils.validation.check_array",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
})  # fmt: skip
_LIGHTGBM_HEADER = re.compile(rb"(\xef\xbb\xbf)?tree\r?\nversion=")
_XGBOOST_HEADER = re.compile(rb'\{(\s*"|L\x00{7}.|[iU].)(learner|version|Config)', re.DOTALL)  # JSON or UBJSON
_PICKLE_HEADER = re.compile(rb"\x80[\x02-\x05]|c(copy_reg|copyreg)\n")
# zlib, gzip, bz2, xz, lzma and lz4
_COMPRESSED_JOBLIB_HEADER = re.compile(rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00\x00|\x04\x22\x4d\x18")


@dataclass(frozen=True)
class _FileFormat:
    name: str
    extra: str
    parse: Callable[[bytes], Any]


def parse_model_file(content: bytes, file_name: str, allow_pickle: bool) -> Any:
    """Return the library's own object for `content`."""
    file_format = _detect_format(content, file_name, allow_pickle)
    try:
        with require_extra(file_format.extra, file_name):
            return file_format.parse(content)
    except InputError:
        raise
    except Exception as error:
        cause = f"the {file_format.name} file cannot be read ({type(error).__name__})"
        remedy = "Check that the file is complete, and that the installed library supports the version that wrote it."
        raise InputError(file_name, cause, remedy, code="unreadable_estimator") from None


def _detect_format(content: bytes, file_name: str, allow_pickle: bool) -> _FileFormat:
    if _LIGHTGBM_HEADER.match(content):
        return _FileFormat("LightGBM", "lightgbm", parse_lightgbm_text)
    if _XGBOOST_HEADER.match(content) and b"learner" in content:
        return _FileFormat("XGBoost", "xgboost", parse_xgboost_model)
    if _PICKLE_HEADER.match(content) or _COMPRESSED_JOBLIB_HEADER.match(content):
        if not allow_pickle:
            cause = "this is a pickle, joblib or compressed file, and loading a pickle can run arbitrary code"
            remedy = t"Use a LightGBM, XGBoost or skops file. If you trust this one, set {Parameter('allow_pickle')}."
            raise InputError(file_name, cause, remedy, code="pickle_not_allowed")
        return _FileFormat("pickle", "skops", lambda content: _parse_pickle(content, file_name))
    if zipfile.is_zipfile(io.BytesIO(content)) and b"schema.json" in content:
        return _FileFormat("skops", "skops", lambda content: _parse_skops(content, file_name))
    raise InputError(
        file_name,
        "this is not a supported model file",
        "Supply a LightGBM text model, an XGBoost JSON or UBJSON model, a skops file, PMML or a coefficient table.",
        code="unsupported_estimator",
    )


def _parse_pickle(content: bytes, file_name: str) -> Any:
    is_joblib = not _PICKLE_HEADER.match(content) or b"joblib.numpy_pickle" in content
    try:
        return joblib.load(io.BytesIO(content)) if is_joblib else pickle.loads(content)
    except ImportError as error:
        cause = f"the pickle requires the module {error.name}, which is not installed"
        remedy = "Install the libraries that the model was saved with, in the same versions."
        raise InputError(file_name, cause, remedy, code="unreadable_estimator") from None


def _parse_skops(content: bytes, file_name: str) -> Any:
    type_names = skops.io.get_untrusted_types(data=content)
    if untrusted_names := [name for name in type_names if name not in _TRUSTED_SKOPS_TYPES]:
        cause = f"the skops file contains types that can run code: {format_quoted_list(untrusted_names)}"
        remedy = "If you trust them, load the file with `skops.io.load` and pass the object to `govreport.validate`."
        raise InputError(file_name, cause, remedy, code="untrusted_estimator_types")
    return skops.io.loads(content, trusted=type_names)
