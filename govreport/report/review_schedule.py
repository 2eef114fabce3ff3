"""The dates of a run's sign-off and of the model's next review."""

import calendar
from datetime import date

from govreport.results.run import Run


def compute_next_review_date(run: Run) -> date:
    """Add `review_every_months` to the run's date. The last day of a month maps to the last day of a month."""
    years_ahead, month_index = divmod(run.as_of.month - 1 + run.spec.model.review_every_months, 12)
    year, month = run.as_of.year + years_ahead, month_index + 1
    _, last_day = calendar.monthrange(year, month)
    _, run_last_day = calendar.monthrange(run.as_of.year, run.as_of.month)
    return date(year, month, last_day if run.as_of.day == run_last_day else min(run.as_of.day, last_day))


def get_sign_off_date(run: Run) -> date | None:
    """Return the date of the last signature, or None unless every role has signed the results of `run`."""
    if run.sign_off_state != "Signed off":
        return None
    return max((sign_off.date for sign_off in run.signatures if sign_off.date), default=None)
