"""The analyses that run in the main pass over every sample."""

from typing import Any

from govreport.base_record import Record
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.benchmark import BenchmarkAnalysis
from govreport.evaluation.analyses.date_range import DateRangeAnalysis
from govreport.evaluation.analyses.explanation import ExplanationAnalysis
from govreport.evaluation.analyses.fairness import FairnessAnalysis
from govreport.evaluation.analyses.id_overlap import IdOverlapAnalysis
from govreport.evaluation.analyses.outcome_timing import OutcomeTimingAnalysis
from govreport.evaluation.analyses.predictor_profiles import PredictorProfileAnalysis
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings
from govreport.evaluation.analyses.rating_grades import RatingGradeAnalysis
from govreport.evaluation.analyses.row_accounting import RowAccountingAnalysis
from govreport.evaluation.analyses.row_reuse import RowReuseAnalysis
from govreport.evaluation.analyses.score_contributions import ScoreContributionAnalysis
from govreport.evaluation.analyses.score_histogram import ScoreHistogramAnalysis
from govreport.evaluation.analyses.score_reconciliation import ScoreReconciliationAnalysis
from govreport.evaluation.analyses.value_screens import ValueScreenAnalysis

type AnyAnalysis = Analysis[Any, Record]  # each analysis has its own aggregate type

ANALYSIS_TYPES: tuple[type[AnyAnalysis], ...] = (
    RowAccountingAnalysis,
    DateRangeAnalysis,
    PredictorProfileAnalysis,
    ScoreContributionAnalysis,
    RatingGradeAnalysis,
    ScoreReconciliationAnalysis,
    IdOverlapAnalysis,
    RowReuseAnalysis,
    ValueScreenAnalysis,
    OutcomeTimingAnalysis,
    ScoreHistogramAnalysis,
    ExplanationAnalysis,
    BenchmarkAnalysis,
    FairnessAnalysis,
)


def create_analyses(settings: EvaluationSettings, batches: BatchCollection[Observations]) -> list[AnyAnalysis]:
    """Return an instance of each entry of `ANALYSIS_TYPES` that applies to `settings`."""
    analyses = (analysis_type.from_settings(settings, batches) for analysis_type in ANALYSIS_TYPES)
    return [analysis for analysis in analyses if analysis is not None]
