"""The inferred name of the event, and its plural."""

import pytest

from govreport.checks.terminology import EventTerms
from govreport.config.model_spec import Target


@pytest.mark.parametrize(
    ("column", "event", "expected_label"),
    [
        ("default", "1", "default"),
        ("is_default_12m", "true", "default"),
        ("Churn", "Yes", "churn"),
        ("BAD", "1", "bad"),
        ("responded", "1", "response"),
        ("loan_status", "Charged Off", "charge-off"),
        ("default", "0", "event"),
        ("no_default", "1", "event"),
        ("good_bad", "1", "event"),
        ("y", "yes", "event"),
    ],
)
def test_label_is_inferred_only_if_unambiguous(column, event, expected_label):
    assert EventTerms.from_target(Target(column=column, event=event)).singular == expected_label


@pytest.mark.parametrize(
    ("label", "expected_plural"),
    [
        ("default", "defaults"),
        ("loss", "losses"),
        ("delinquency", "delinquencies"),
        ("payment holiday", "payment holidays"),
        ("breach of covenant", "breaches of covenant"),
        ("diagnosis", "diagnoses"),
        ("churn", "churn events"),
    ],
)
def test_label_is_pluralized(label, expected_plural):
    assert EventTerms.from_target(Target(column="y", event_label=label)).plural == expected_plural
