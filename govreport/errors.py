"""The public error and warning, and helpers for their messages."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from string.templatelib import Template, convert
from typing import Self

from govreport.formatting import truncate_text
from govreport.redaction import redact_urls


@dataclass(frozen=True)
class Parameter:
    """A parameter of a public function, named in a message. The CLI displays it as the corresponding option."""

    name: str


type Message = str | Parameter | Template
type ParameterFormatter = Callable[[str], str]


def render_message(message: Message, format_parameter: ParameterFormatter = "`{}`".format) -> str:
    """Return `message` as text, with `format_parameter` applied to the name of each `Parameter` in it."""
    if isinstance(message, str):
        return message
    if isinstance(message, Parameter):
        return format_parameter(message.name)
    parts = []
    for part in message:
        if isinstance(part, str):
            parts.append(part)
        elif isinstance(part.value, Parameter | Template):
            parts.append(render_message(part.value, format_parameter))
        else:
            parts.append(format(convert(part.value, part.conversion), part.format_spec))
    return "".join(parts)


class InputError(Exception):
    """An input that the caller must correct.

    `place` is a file, a line or a parameter. `code` identifies the kind of error, and does not change when a message
    is reworded. `parameter` is the name of the parameter at fault, or None if `place` is not a parameter.
    """

    def __init__(self, place: str | Parameter, cause: Message, remedy: Message, *, code: str) -> None:
        super().__init__(place, cause, remedy)
        self.code = code
        self.parameter = place.name if isinstance(place, Parameter) else None
        self.place = redact_urls(render_message(place, str))
        self.cause = redact_urls(render_message(cause))
        self.remedy = redact_urls(render_message(remedy))

    def format_message(self, format_parameter: ParameterFormatter) -> str:
        place, cause, remedy = (redact_urls(render_message(part, format_parameter)) for part in self.args)
        return f"{place}: {cause}\n{remedy}"

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}\n{self.remedy}"

    def __repr__(self) -> str:
        """Use the redacted fields, because `args` may hold a URL's credentials."""
        return f"{type(self).__name__}({self.place!r}, {self.cause!r}, {self.remedy!r}, code={self.code!r})"

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[object, ...]]:
        """Keep the keyword-only `code` when a Dask worker pickles the error."""
        return partial(type(self), code=self.code), self.args


class Notice(UserWarning):
    """A warning about work that was completed."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)

    def format_message(self, format_parameter: ParameterFormatter) -> str:
        return redact_urls(render_message(self.args[0], format_parameter))

    def __str__(self) -> str:
        return redact_urls(render_message(self.args[0]))


def format_quoted_list(values: Iterable[object], max_items: int = 6) -> str:
    """Quote up to `max_items` user-supplied values, and count the remainder."""
    texts = [str(value) for value in values]
    quoted_texts = ", ".join(repr(truncate_text(text, 60, "...")) for text in texts[:max_items])
    return quoted_texts if len(texts) <= max_items else f"{quoted_texts} and {len(texts) - max_items:,} more"


def suggest_closest_name(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that suggests the entry of `valid_names` closest to `name`, or else lists them."""
    names_by_lowercase = {valid_name.lower(): valid_name for valid_name in valid_names}
    if matches := get_close_matches(name.lower(), names_by_lowercase, n=1):
        return f"Did you mean {names_by_lowercase[matches[0]]!r}?"
    return f"The choices are {format_quoted_list(names_by_lowercase.values(), 30)}."


@contextmanager
def require_extra(extra: str, feature: str | Parameter) -> Iterator[None]:
    """Convert an ImportError inside the block to an InputError that names the missing `extra`."""
    try:
        yield
    except ImportError as error:
        cause = f"the package {error.name} is required and is not installed"
        raise InputError(feature, cause, f"Run: pip install 'govreport[{extra}]'", code="missing_extra") from None
