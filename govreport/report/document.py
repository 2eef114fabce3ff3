"""The document model. Section builders create it once, and each renderer draws it.

House templates read the attributes of these classes, so their names are public.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, count, pairwise
from typing import ClassVar, Literal, Self

from govreport.base_record import Interval, Status
from govreport.formatting import (
    STATUS_LABELS,
    NumberFormat,
    format_near_thresholds,
    format_with_interval,
)
from govreport.report.chart_elements import Chart
from govreport.stats.inference import Estimate

STATUS_COLOURS: dict[Status, str] = {
    "green": "#17713f", "amber": "#a35f00", "red": "#b3201b", "not_assessed": "#5b6470", "info": "#5b6470",
}  # fmt: skip
STATUS_TINTS: dict[Status, str] = {
    "green": "#e6f3ea", "amber": "#fdf0d5", "red": "#fbe3e1", "not_assessed": "#eef0f3", "info": "#ffffff",
}  # fmt: skip
_TERSE_CELL_LENGTH_LIMIT = 80
_MAX_GROUP_ROWS = 13
_MAX_SHORT_FINDING_LENGTH = 1500  # characters


@dataclass(frozen=True)
class NumberCell:
    value: float | None
    number_format: NumberFormat
    interval: Interval | None = None
    limits: Sequence[float] = ()  # digits are added until the value is distinguishable from each

    @classmethod
    def from_estimate(cls, estimate: Estimate, number_format: NumberFormat) -> Self:
        return cls(estimate.value, number_format, estimate.interval)

    @property
    def text(self) -> str:
        return self._texts[0]

    @property
    def aside(self) -> str:
        return f"({self._texts[1]})" if self._texts[1] else ""

    @cached_property
    def _texts(self) -> tuple[str, str]:
        """The value, and the interval or "" if there is none."""
        value = math.nan if self.value is None else self.value
        if self.interval and not any(map(math.isnan, self.interval)):
            return format_with_interval(value, self.interval, self.number_format, self.limits)
        return format_near_thresholds(value, self.number_format, self.limits if value else ()), ""


@dataclass(frozen=True)
class PreformattedCell:
    """Text that is aligned like a number."""

    text: str
    aside: str = ""


@dataclass(frozen=True)
class StatusCell:
    status: Status
    value: NumberCell | PreformattedCell | None = None  # in a heat map, displayed in place of `label`
    aside: str = ""

    @property
    def label(self) -> str:
        return STATUS_LABELS[self.status]

    @property
    def text(self) -> str:
        return self.value.text if self.value else self.label


@dataclass(frozen=True)
class TextCell:
    text: str
    aside: str = ""
    link: str = ""  # the key of the section to link to


Cell = str | NumberCell | PreformattedCell | StatusCell | TextCell


class IntervalHeader(str):
    """The header of a column of estimates with intervals. Its text is `label` followed by `INTERVAL_LABEL`."""

    INTERVAL_LABEL: ClassVar[str] = "(95% interval)"
    label: str

    def __new__(cls, label: str) -> Self:
        header = super().__new__(cls, f"{label} {cls.INTERVAL_LABEL}")
        header.label = label
        return header

    def __getnewargs__(self) -> tuple[str]:
        """Pass `label` to `__new__` when copied or pickled, so that the suffix is not appended twice."""
        return (self.label,)


@dataclass
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    spanners: Sequence[tuple[str, int]] = ()  # a row above the header: each label, and its column count
    total: bool = False  # whether the last row is a total
    number: int = 0

    @property
    def is_terse(self) -> bool:
        return all(len(cell) < _TERSE_CELL_LENGTH_LIMIT for row in self.rows for cell in row if isinstance(cell, str))

    @property
    def continuation_mask(self) -> list[bool]:
        """For each row, whether its first cell is empty under a group's label. No page may start with such a row."""
        has_label = accumulate((row[0] != "" for row in self.rows), operator.or_)
        return [is_in_group and row[0] == "" for row, is_in_group in zip(self.rows, has_label, strict=True)]

    def repeat_group_labels(self) -> None:
        """Repeat a group's label at equal distances of at most `_MAX_GROUP_ROWS`, so that a page can break there."""
        rows = list(self.rows)
        label_indices = [index for index, is_continuation in enumerate(self.continuation_mask) if not is_continuation]
        for start, end in pairwise([*label_indices, len(rows)]):
            part_count = math.ceil((end - start) / _MAX_GROUP_ROWS)
            for part_index in range(1, part_count):
                index = start + part_index * (end - start) // part_count
                rows[index] = [rows[start][0], *rows[index][1:]]
        self.rows = rows

    @property
    def numeric_column_mask(self) -> list[bool]:
        return [any(_is_numeric(row[index]) for row in self.rows) for index in range(len(self.header))]


def _is_numeric(cell: Cell) -> bool:
    if isinstance(cell, StatusCell):
        return cell.value is not None
    return isinstance(cell, NumberCell | PreformattedCell)


@dataclass
class TableGroup:
    """Small tables, laid out side by side under one caption."""

    caption: str
    tables: Sequence[Table]
    note: str = ""
    number: int = 0


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["body", "point", "alert", "guide", "formula"] = "body"
    label: str = ""


@dataclass(frozen=True)
class MarkdownElement:
    """Markdown under `label`, or a blank space if `markdown` is empty. With an empty `label`, it is body text."""

    label: str
    markdown: str


@dataclass(frozen=True)
class FactList:
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class StatusBanner:
    """The computed status, its cause, and the recommendation with its reason."""

    light: StatusCell
    action: str
    reason: str
    cause: str = ""


@dataclass(frozen=True)
class DecisionBanner:
    """A person's decision, or the statement that there is none."""

    title: str
    tone: Status  # selects the colour only
    detail: str = ""  # its date and expiry
    conditions: Sequence[str] = ()
    conflict: str = ""  # how the computed status disagrees with it


@dataclass
class Heading:
    """A heading inside a section. Level 1 is numbered like 5.1 and level 2 like 5.1.1. Other levels have no number."""

    text: str
    level: int = 1
    number: str = ""


@dataclass
class Figure:
    """A PNG or JPEG image. Figures and charts share one number sequence."""

    caption: str
    image: bytes = field(repr=False)
    number: int = 0


@dataclass(frozen=True)
class FindingCard:
    """One item of the findings, kept on one page where it fits."""

    title: str
    severity: str
    tone: Status  # selects the colour only
    facts: Sequence[tuple[str, str]]  # short values, such as the ids, the date raised, the owner and the due date
    passages: Sequence[tuple[str, str]]  # each label, and its Markdown

    @property
    def is_short(self) -> bool:
        """Whether it can move whole to the next page without leaving a large gap."""
        return sum(len(markdown) for _, markdown in self.passages) <= _MAX_SHORT_FINDING_LENGTH


@dataclass(frozen=True)
class SignatureLines:
    lines: Sequence[tuple[str, str]]  # each role, and the signer's name and date


DocumentElement = (
    Table
    | TableGroup
    | Chart
    | Figure
    | Paragraph
    | MarkdownElement
    | FactList
    | StatusBanner
    | DecisionBanner
    | Heading
    | FindingCard
    | SignatureLines
)


@dataclass
class Section:
    key: str
    title: str
    lead: str = ""
    status: Status | None = None
    blocks: list[DocumentElement] = field(default_factory=list)
    appendix: bool = False
    number: str = ""


@dataclass
class Document:
    """On creation, it removes empty elements and numbers its sections, headings, tables and figures."""

    title: str
    kind: str
    state: str  # draft or signed
    footer: str
    date: str
    sections: list[Section]
    contents: bool = True  # whether to render a table of contents

    def __post_init__(self) -> None:
        section_numbers, appendix_code_points = count(1), count(ord("A"))
        table_numbers, figure_numbers = count(1), count(1)
        for section in self.sections:
            section.number = chr(next(appendix_code_points)) if section.appendix else str(next(section_numbers))
            section.blocks = [element for element in section.blocks if not is_empty_element(element)]
            for element in section.blocks:
                if isinstance(element, Table):
                    element.repeat_group_labels()
                if isinstance(element, Table | TableGroup) and element.caption:
                    element.number = next(table_numbers)
                elif isinstance(element, Chart | Figure) and element.caption:
                    element.number = next(figure_numbers)
        for section in self.sections[1:]:  # the first section has the masthead in place of a numbered heading
            _number_headings(section)

    def iter_elements(self) -> Iterator[DocumentElement]:
        return (element for section in self.sections for element in section.blocks)


def _number_headings(section: Section) -> None:
    """A heading of level 2 that precedes every heading of level 1 is promoted, so that no number contains a 0."""
    major_index = minor_index = 0
    has_parent = False
    for heading in (element for element in section.blocks if isinstance(element, Heading)):
        has_parent |= heading.level == 1
        if heading.level == 2 and has_parent:
            minor_index += 1
            heading.number = f"{section.number}.{major_index}.{minor_index}"
        elif heading.level <= 2:
            major_index, minor_index = major_index + 1, 0
            heading.level, heading.number = 1, f"{section.number}.{major_index}"


def is_empty_element(element: DocumentElement) -> bool:
    match element:
        case Table():
            return not element.rows
        case TableGroup():
            return not element.tables
        case Chart():
            return not element.panels
        case Paragraph():
            return not element.text
        case MarkdownElement():
            return not (element.label or element.markdown)
        case FactList():
            return not element.pairs
        case _:
            return False
