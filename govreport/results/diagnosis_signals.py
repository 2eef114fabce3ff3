"""The checks of a run that each rule of the diagnosis rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from govreport.checks.builtin.calibration import CALIBRATION_SLOPE, HOSMER_LEMESHOW, OBSERVED_EXPECTED
from govreport.checks.builtin.discrimination import AUC, GINI_DROP, KS_DROP
from govreport.checks.builtin.timeliness import OUTCOME_COMPLETENESS
from govreport.checks.definition import Topic
from govreport.checks.overall_status import get_effective_status
from govreport.checks.status import CheckResult
from govreport.checks.validity import find_validity_breaches
from govreport.config.sample import Role
from govreport.results.run import Run

RANKING_TOPICS: tuple[Topic, ...] = ("discrimination", "rank ordering")
_MAX_SHORTFALL_RATIO = 0.9  # of observed / expected to the baseline's

type Checks = list[CheckResult]


@dataclass(frozen=True)
class Signals:
    """The checks of a run, grouped as the rules ask for them."""

    run: Run

    def find_checks(self, status: Literal["red", "amber", "not_assessed"], *topics: Topic) -> Checks:
        """Return the checks of `topics`, or of all, that contribute `status`. Those on watch are omitted."""
        checks = self.run.list_checks(*topics) if topics else self.run.checks
        return [check for check in checks if get_effective_status(check) == status and not check.is_on_watch]

    def find_validity_breaches(self, check_id: str) -> Checks:
        return filter_by_id(find_validity_breaches(self.run.checks, self.run.check_metadata), check_id)

    def find_renamed_outcomes(self) -> Checks:
        samples = self.run.samples
        return [
            check
            for check in self.find_validity_breaches(OUTCOME_COMPLETENESS.id)
            if check.sample in samples and samples[check.sample].outcome_timing.outcome_candidates
        ]

    def find_ranking_failures(self, status: Literal["red", "amber"]) -> Checks:
        """A negative fall is an improvement, which only a two-sided limit flags."""
        return [
            check for check in self.find_checks(status, *RANKING_TOPICS) if not (is_fall(check) and check.value < 0)
        ]

    def find_holdout_falls(self, status: Literal["red", "amber"]) -> Checks:
        return [
            check for check in self.find_ranking_failures(status) if is_fall(check) and self.get_role(check) == "val"
        ]

    def find_later_falls(self) -> Checks:
        return [
            check for check in self.find_ranking_failures("red") if is_fall(check) and self.get_role(check) == "oot"
        ]

    def find_flattened_falls(self) -> Checks:
        """Return the amber falls that are significant, on a sample whose calibration slope is red and below 1."""
        flattened_samples = {
            check.sample
            for check in filter_by_id(self.run.checks, CALIBRATION_SLOPE.id)
            if check.status == "red" and check.value < 1 and not check.waiver and self.get_role(check) == "oot"
        }
        return [
            check
            for check in self.find_ranking_failures("amber")
            if is_fall(check) and check.interval[0] > 0 and check.sample in flattened_samples
        ]

    def find_development_misfit(self) -> Checks:
        red_checks = self.find_checks("red", "calibration")
        has_later_outcomes = any(sample.role != "dev" and sample.has_outcomes for sample in self.run.samples.values())
        return red_checks if has_later_outcomes and all(self.get_role(check) == "dev" for check in red_checks) else []

    def find_overfitting(self) -> Checks:
        """An amber fall is the cause if the only reds are the misfit that overfitting also produces."""
        red_checks = self.find_checks("red")
        has_only_misfit = all(check.id == HOSMER_LEMESHOW.id for check in red_checks)
        return self.find_holdout_falls("red") or (self.find_holdout_falls("amber") if has_only_misfit else [])

    def find_unrepairable(self) -> Checks:
        """Return the red calibration checks that a new intercept and slope would not repair."""
        red_checks = self.find_checks("red", "calibration")
        if not filter_by_id(red_checks, OBSERVED_EXPECTED.id) and self.run.baseline.sample.is_training_sample:
            misfits = filter_by_id(self.find_checks("amber"), HOSMER_LEMESHOW.id)
            if any(self.get_role(check) == "dev" for check in misfits):  # the shape was wrong from the start
                return red_checks
        return [check for check in red_checks if check.sample in self.run.unrepaired]

    def find_unexplained_shortfalls(self) -> Checks:
        """Without a date and a horizon, nothing shows that an out-of-time sample's outcomes are final."""
        spec = self.run.spec
        if spec.date and spec.target.horizon_months:
            return []
        return [
            check
            for check in filter_by_id(self.find_checks("red"), OBSERVED_EXPECTED.id)
            if self.get_role(check) == "oot"
            and check.value < 1
            and not check.value > _MAX_SHORTFALL_RATIO * check.baseline_value
        ]

    def find_miscalibrated_unranked(self) -> Checks:
        unranked_samples = {check.sample for check in filter_by_id(self.find_checks("not_assessed"), AUC.id)}
        return [check for check in self.find_checks("red", "calibration") if check.sample in unranked_samples]

    def get_role(self, check: CheckResult) -> Role:
        sample = self.run.samples.get(check.sample or "")
        return sample.role if sample else "oot"

    @property
    def is_awaiting_outcomes(self) -> bool:
        unassessed = self.find_checks("not_assessed")
        scopes = {self.run.check_metadata[check.id].scope for check in unassessed}
        # With enough events, a check that is not assessed has some other obstacle.
        has_enough_events = any(check.effective_minority_count >= self.run.policy.min_events for check in unassessed)
        return self.run.kind == "review" and scopes == {"outcome"} and not has_enough_events

    @property
    def is_incomplete(self) -> bool:
        return self.run.status == "not_assessed" or not self.run.is_validated or bool(self.find_checks("not_assessed"))


def filter_by_id(checks: Sequence[CheckResult], check_id: str) -> Checks:
    return [check for check in checks if check.id == check_id]


def is_fall(check: CheckResult) -> bool:
    return check.id in (GINI_DROP.id, KS_DROP.id)
