"""The noun phrases for samples in sentences."""

SAMPLE_ROLE_NOUNS: dict[str, str] = {"dev": "development", "val": "holdout", "oot": "out-of-time"}
_DROP_REFERENCE_PHRASES = {
    "development less optimism": "development, after allowing for overfitting",
    "the holdout": "the holdout sample",
}


def describe_drop_reference(name: str) -> str:
    """Return the phrase for `name`, the reference from which a fall in Gini or KS is measured."""
    return _DROP_REFERENCE_PHRASES.get(name, name)


def describe_sample(name: str, *, is_review: bool) -> str:
    """Return the noun phrase for the sample `name`. In a review, `name` is a cohort and needs no article."""
    if name in SAMPLE_ROLE_NOUNS:
        return f"the {SAMPLE_ROLE_NOUNS[name]} sample"
    return name if is_review else f"the {name} sample"
