"""The result of verifying one report."""

from dataclasses import dataclass, field
from typing import Literal

type Answer = Literal[
    "intact",
    "reproduced",
    "altered",
    "not trusted",
    "inputs changed",
    "method changed",
    "numbers differ",
    "partly reproduced",
    "not reproduced",
]


@dataclass
class Verification:
    """The answer for the report at the path `name`, and the messages that support it.

    Python callers read the messages too, so one that names a command-line option also names its parameter.
    """

    name: str
    answer: Answer = "intact"
    confirmed: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.answer in ("intact", "reproduced")

    def update_answer(self, answer: Answer) -> None:
        """Set `answer`, unless an earlier step has failed: the first failure takes precedence."""
        if self.passed:
            self.answer = answer

    def add_failure(self, answer: Answer, *differences: str) -> None:
        self.update_answer(answer)
        self.differences += differences
