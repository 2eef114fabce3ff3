"""Builds PMML documents, and scores rows with a translated model file."""

import numpy as np
import pandas as pd

from govreport.config.model_spec import Spec
from govreport.config.sample import ReadOptions
from govreport.data.batch import ColumnKey
from govreport.data.dataset import open_dataset
from govreport.data.level_vocabulary import LevelVocabulary
from govreport.models.adapters.translation import translate_model_file
from helpers.comparison import run_validation


def translate_file(path, columns=(), **spec_keys):
    source = {} if spec_keys.keys() & {"equation", "scorecard"} else {"estimator": {"file": path.name}}
    spec = Spec.model_validate({"model": "m", "target": "y"} | source | spec_keys)
    return translate_model_file(path, spec.replace_fields(estimator=None), list(columns))


def validate_file(path, frame, **spec_keys):
    """Validate the model in `path` on `frame`, which receives an arbitrary target if it has none."""
    spec = translate_file(path, frame.columns, **spec_keys)
    if spec.target.column not in frame:
        frame = pd.concat([frame.assign(y=spec.target.event), frame.assign(y="other")] * 10)
    return run_validation(spec.model_dump(exclude_defaults=True), frame)


def compute_scores(path, frame, **spec_keys):
    """Return the probability or the points that the stored model gives each row of `frame`; NaN if it gives none."""
    run = validate_file(path, frame, **spec_keys).record
    model = run.model.scorer
    keys = [ColumnKey("level" if e.binning.cuts is None else "number", name) for name, e in model.encoders.items()]
    vocabulary = LevelVocabulary.from_spec(run.spec)
    batches = [
        vocabulary.fold_batch(read_batch()[0], model.encoders)
        for partition in open_dataset(frame, "rows", keys, ReadOptions()).partitions
        for read_batch in partition()
    ]
    with np.errstate(all="ignore"):
        scores = np.concatenate([model.predict_scores(batch, "rows").scores for batch in batches])
    return model.scale.to_display_score(scores)


def write_pmml(directory, fields, model, *, attributes="", derived="", mining=None, tag="RegressionModel"):
    """`fields` maps a name to the children of its `DataField`. A name that starts with "c" is categorical."""
    data_fields = "".join(
        f'<DataField name="{name}" optype="{"categorical" if name[0] == "c" else "continuous"}" '
        f'dataType="{"string" if name[0] == "c" else "double"}">{children}</DataField>'
        for name, children in fields.items()
    )
    mining_fields = "".join(f'<MiningField name="{name}" {(mining or {}).get(name, "")}/>' for name in fields)
    path = directory / "model.pmml"
    path.write_text(
        f'<PMML xmlns="http://www.dmg.org/PMML-4_4"><Header/><DataDictionary>{data_fields}</DataDictionary>'
        f"<{tag} {attributes}><MiningSchema>{mining_fields}</MiningSchema>"
        f"<LocalTransformations>{derived}</LocalTransformations>{model}</{tag}></PMML>"
    )
    return path
