"""Checks that users define, passed to the API or installed as entry points."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from traceback import extract_tb

from govreport.checks.definition import CheckCatalog, CheckDefinition, Measurement
from govreport.checks.registry import BUILTIN_CHECKS
from govreport.config.policy import Policy
from govreport.errors import InputError, Parameter
lazy from govreport.checks.context import CheckContext

ENTRY_POINT_GROUP = "govreport.checks"
BUILTIN_CHECK_IDS = frozenset(definition.id for definition in BUILTIN_CHECKS)


def load_user_checks(checks: Iterable[CheckDefinition]) -> list[CheckDefinition]:
    """Return the installed checks and `checks`, validated and guarded against failures in their code."""
    if isinstance(checks, CheckDefinition):
        checks = [checks]
    definitions: dict[str, CheckDefinition] = {}
    for definition in [*_load_installed_checks(), *checks]:
        if not isinstance(definition, CheckDefinition):
            cause = f"an item has the type {type(definition).__name__}"
            raise InputError(Parameter("checks"), cause, "Pass CheckDefinition objects.", code="invalid_user_check")
        place = f"the check {definition.id!r}"
        if definition.id in BUILTIN_CHECK_IDS or definitions.setdefault(definition.id, definition) != definition:
            raise InputError(place, "another check has the same id", "Change its `id`.", code="duplicate_check_id")
        if definition.default_rule is None:
            remedy = "Add one, such as {'role': 'primary', 'amber': {'above': 0.1}}."
            raise InputError(place, "it has no `default_rule`", remedy, code="invalid_user_check")
    return [_guard_definition(definition) for definition in definitions.values()]


@cache
def _load_installed_checks() -> list[CheckDefinition]:
    definitions = []
    for entry_point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry_point: entry_point.name):
        place = f"the entry point {entry_point.name} = {entry_point.value}"
        remedy = "Correct the package that installs it, or uninstall that package."
        try:
            definition = entry_point.load()
        except Exception as error:
            raise InputError(place, f"loading it raised {error!r}", remedy, code="invalid_user_check") from error
        if not isinstance(definition, CheckDefinition):
            raise InputError(place, "it is not a CheckDefinition", remedy, code="invalid_user_check")
        definitions.append(definition)
    return definitions


def _guard_definition(definition: CheckDefinition) -> CheckDefinition:
    metadata = definition.metadata
    if metadata.number_format in ("percent", "p") and metadata.max_threshold is None:
        metadata = metadata.replace_fields(max_threshold=1.0)
    return CheckDefinition(metadata, partial(_run_user_code, definition), definition.default_rule)


def _run_user_code(definition: CheckDefinition, context: CheckContext) -> list[Measurement]:
    """Call an outcome check only on a sample that has both outcomes, and report an exception as an InputError."""
    if definition.metadata.scope == "outcome" and context.describe_missing_outcomes():
        return [Measurement()]
    place = f"the check {definition.id!r}"
    try:
        # The copy keeps user code from changing the lists and dicts that the run stores.
        measurements = list(definition.compute_measurements(deepcopy(context)))
    except Exception as error:
        frame = extract_tb(error.__traceback__)[:2][-1]  # the user's function, unless calling it failed
        cause = f"on the sample {context.sample_name!r} it raised {error!r}"
        remedy = f"Correct {Path(frame.filename).name}, line {frame.lineno}."
        raise InputError(place, cause, remedy, code="user_check_failed") from error
    if error_text := _find_measurement_error(measurements):
        raise InputError(place, *error_text, code="user_check_failed")
    return measurements


def _find_measurement_error(measurements: Sequence[Measurement]) -> tuple[str, str] | None:
    """Return the cause and the remedy of the first mistake in what a user check yielded."""
    if not all(isinstance(measurement, Measurement) for measurement in measurements):
        return "its function gave something other than Measurement objects", "Write `yield Measurement(value=...)`."
    if len({measurement.subject for measurement in measurements}) < len(measurements):
        return "it yielded two measurements of one subject", "Give each measurement of one sample its own `subject`."
    for measurement in measurements:
        low, high = measurement.interval
        if low > measurement.value or high < measurement.value:
            return f"its interval {measurement.interval} omits its value {measurement.value}", "Give (low, high)."
    return None


def create_absent_checks(
    stored_catalog: CheckCatalog, stored_policy: Policy, loaded: Iterable[CheckDefinition]
) -> list[CheckDefinition]:
    """Return a never-assessed check for each user check of `stored_catalog` whose code is not among `loaded`."""
    available_ids = BUILTIN_CHECK_IDS | {definition.id for definition in loaded}
    return [
        CheckDefinition(metadata, _measure_absent_check, stored_policy.get_rule(check_id).model_dump())
        for check_id, metadata in stored_catalog.items()
        if check_id not in available_ids
    ]


def _measure_absent_check(context: CheckContext) -> Iterator[Measurement]:
    yield Measurement(not_assessed_reason="the code of this user check is not installed")
