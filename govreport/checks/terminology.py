"""The words in which the checks and the report name the event."""

import re
from dataclasses import dataclass
from typing import Self

from govreport.config.model_spec import Target

_GENERIC_LABEL = "event"
_AFFIRMATIVE_VALUES = frozenset({"1", "true", "yes", "y"})
_NAME_PATTERNS_BY_LABEL = {
    "default": "default(s|ed)?",
    "bad": "bad",
    "charge-off": "charged? ?off",
    "write-off": "(write|written) ?off",
    "delinquency": "delinquen(t|cy)",
    "foreclosure": "foreclos(ed|ure)",
    "prepayment": "prepa(id|y|yment)",
    "fraud": "fraud(ulent)?",
    "churn": "churn(ed)?",
    "response": "respon(se|ded|der)",
    "purchase": "purchased?",
    "subscription": "subscri(bed|ption)",
    "conversion": "conver(ted|sion)",
    "denial": "den(y|ied|ial)",
}
# Only affixes that cannot negate the name: "is_default" and "default_12m" match, but "no_default" does not.
_PREFIX_PATTERN = "((is|has|flag|target) )?"
_SUFFIX_PATTERN = r"( (flag|ind|indicator|\d+ ?(m|y|months?)))*"
_UNCOUNTABLE_NOUNS = frozenset({"churn", "attrition", "arrears", "distress", "forbearance"})


@dataclass(frozen=True)
class EventTerms:
    """The nouns for the event, such as "default", "defaults" and "default rate"."""

    singular: str
    plural: str

    @classmethod
    def from_target(cls, target: Target) -> Self:
        singular = target.event_label or _infer_event_label(target)
        return cls(singular, _pluralize_noun_phrase(singular))

    @property
    def is_generic(self) -> bool:
        return self.singular == _GENERIC_LABEL

    @property
    def rate(self) -> str:
        return f"{self.singular} rate"

    def format_count(self, count: float) -> str:
        return f"{count:,.0f} {self.singular if round(count) == 1 else self.plural}"


def _infer_event_label(target: Target) -> str:
    """Infer the label from the column's name if `target.event` is affirmative, and otherwise from `target.event`."""
    name = target.column if target.event.casefold() in _AFFIRMATIVE_VALUES else target.event
    words = re.sub(r"[\s_.-]+", " ", name.casefold())
    for label, pattern in _NAME_PATTERNS_BY_LABEL.items():
        if re.fullmatch(f"{_PREFIX_PATTERN}{pattern}{_SUFFIX_PATTERN}", words):
            return label
    return _GENERIC_LABEL


def _pluralize_noun_phrase(phrase: str) -> str:
    """Pluralize the head noun, which is the last word before any preposition."""
    head, *modifiers = re.split(r"( (?:of|in|on|to|within|for) )", phrase, maxsplit=1)
    lowercase_head = head.casefold()
    if lowercase_head.rpartition(" ")[2] in _UNCOUNTABLE_NOUNS:
        return f"{phrase} events"
    if lowercase_head.endswith("sis"):
        head = f"{head[:-2]}es"
    elif lowercase_head.endswith(("s", "x", "z", "ch", "sh")):
        head += "es"
    elif re.search("[^aeiou]y$", lowercase_head):
        head = f"{head[:-1]}ies"
    else:
        head += "s"
    return "".join([head, *modifiers])
