"""The contract between an `Analysis`, the registry and `SampleResult`."""

import pickle
from dataclasses import dataclass
from typing import get_args

import pytest
from helpers.comparison import EQUATION_SPEC, SCORE_COLUMN, run_validation
from helpers.fixtures import make_loan_frame

from govreport.base_record import Record
from govreport.data import batch
from govreport.evaluation import sample_result_builder
from govreport.evaluation.aggregation import BatchAggregator
from govreport.evaluation.analyses import registry
from govreport.evaluation.analyses.protocols import Analysis
from govreport.evaluation.records import SampleResult


class MeanScoreResult(Record):
    mean_score: float


@dataclass(frozen=True)
class MeanScoreAnalysis(Analysis[tuple[float, int], MeanScoreResult]):
    @classmethod
    def from_settings(cls, settings, batches):
        return cls()

    def aggregate_batch(self, scored_batch):
        return scored_batch.scores.sum(), len(scored_batch.scores)

    def compute_result(self, aggregate, context):
        score_sum, row_count = aggregate
        return MeanScoreResult(mean_score=score_sum / row_count)


def test_new_analysis_needs_only_a_registry_entry_and_a_result_field(monkeypatch):
    mean_scores = []

    class ExtendedSampleResult(SampleResult):
        mean_score: float

        def model_post_init(self, context):
            mean_scores.append(self.mean_score)

    monkeypatch.setattr(registry, "ANALYSIS_TYPES", (*registry.ANALYSIS_TYPES, MeanScoreAnalysis))
    monkeypatch.setattr(sample_result_builder, "SampleResult", ExtendedSampleResult)
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 700)
    frame = make_loan_frame()
    run_validation(EQUATION_SPEC, val=frame)
    assert mean_scores == pytest.approx([frame.eval("log(pd / (1 - pd))").mean()])


@pytest.mark.parametrize("analysis_type", registry.ANALYSIS_TYPES)
def test_result_fields_have_the_types_of_the_sample_result_fields(analysis_type):
    [protocol] = analysis_type.__orig_bases__
    _, result_type = get_args(protocol)
    assert result_type.model_fields
    for name, field in result_type.model_fields.items():
        assert SampleResult.model_fields[name].annotation in (field.annotation, field.annotation | None)


def test_every_analysis_and_its_aggregate_is_picklable(monkeypatch):
    aggregate_batch = BatchAggregator.aggregate_batch
    analysis_types = set()

    def aggregate_through_pickle(aggregator, sample_name, observations):
        aggregator = pickle.loads(pickle.dumps(aggregator))
        analysis_types.update(map(type, aggregator.analyses))
        return pickle.loads(pickle.dumps(aggregate_batch(aggregator, sample_name, observations)))

    monkeypatch.setattr(BatchAggregator, "aggregate_batch", aggregate_through_pickle)
    spec = EQUATION_SPEC | {"score": SCORE_COLUMN, "id": "id", "grade": {"scale": {"A": 0.1, "B": 1}}}
    dev, oot = make_loan_frame().assign(opened="2024-02-01"), make_loan_frame(seed=1).assign(opened="2024-05-01")
    run_validation(spec | {"date": "opened", "fairness": {"attributes": {"channel": "web"}}}, dev, oot=oot)
    assert analysis_types == set(registry.ANALYSIS_TYPES)


def test_field_supplied_by_two_records_is_rejected():
    with pytest.raises(ValueError, match="'mean_score'"):
        SampleResult.from_records([MeanScoreResult(mean_score=0), MeanScoreResult(mean_score=1)])
