"""Upgrading the parsed content of an older results.json to the current format.

A migration works on plain JSON values and imports no record class, so it stays valid when the classes change. It
never changes `digest`, `results_id`, the notes or a finding's id.
"""

import json
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import Any

from govreport.formatting import format_count, format_number

type JsonObject = dict[str, Any]

CURRENT_FORMAT = 2


def migrate_content(content: JsonObject) -> JsonObject:
    """Upgrade `content` in place, and return it."""
    while content["format"] < CURRENT_FORMAT:
        _MIGRATIONS[content["format"]](content)
        content["format"] += 1
    return content


def _iter_path(value: Any, path: str) -> Iterator[JsonObject]:
    """Yield the objects at the dotted `path` under `value`. `*` matches every item of a list or an object."""
    if value is None:
        return
    if not path:
        yield value
        return
    key, _, remainder = path.partition(".")
    if key == "*":
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_path(item, remainder)
    else:
        yield from _iter_path(value.get(key), remainder)


def _rename_keys(root: JsonObject, paths: str, **new_names: str) -> None:
    """Rename keys in the objects at each of the space-separated `paths`. The path "." is `root` itself."""
    for path in paths.split():
        for item in _iter_path(root, path.strip(".")):
            for old_name, new_name in new_names.items():
                item[new_name] = item.pop(old_name)


def _migrate_format_1(run: JsonObject) -> None:
    for sample in [run["baseline"]["sample"], *run["samples"].values()]:
        _migrate_format_1_sample(sample)
    _migrate_format_1_metrics(run, "history.*.figures history.*.restated_from")
    _migrate_format_1_model(run)
    _rename_keys(run, "extract", skipped="skipped_lines")
    _rename_keys(run, "extract.waterfall.*", kind="reason", rows="row_count")
    _rename_keys(run, "previous", reviews="review_count")

    added = json.loads(files("govreport.storage").joinpath("format_1_additions.json").read_bytes())
    run["check_metadata"] = added["check_metadata"]
    run["status_rules_version"] = 1
    run["recommendation"] |= added["recommendations"][run["recommendation"]["reason"]]
    baseline_values = _get_format_1_baseline_values(run["baseline"]["sample"])
    for check in [*run["checks"], *_iter_path(run, "history.*.checks.*")]:
        _migrate_format_1_check(check)
        check["baseline_value"] = baseline_values.get(check["id"])
    for finding in run["findings"]:
        finding["is_segment"] = finding["key"] == f"{finding['check']} by segment"


def _migrate_format_1_metrics(root: JsonObject, paths: str) -> None:
    _rename_keys(
        root, paths, volume="scored_row_count", judged="labeled_row_count", evidence="effective_minority_count"
    )
    _migrate_format_1_distribution(root, paths)


def _migrate_format_1_distribution(root: JsonObject, paths: str) -> None:
    _rename_keys(root, paths, spread="distribution")
    _rename_keys(root, " ".join(f"{path}.distribution" for path in paths.split()), effective_rows="effective_row_count")


def _migrate_format_1_sample(sample: JsonObject) -> None:
    _rename_keys(
        sample,
        ".",
        skipped="skipped_lines",
        excluded="excluded_share",
        mature="is_mature",
        dates="date_range",
        not_later="not_later_share",
        identity="id_statistics",
        effects="design_effects",
        gridded="is_quantized",
        fitted_here="is_training_sample",
        reweighted="is_reweighted",
        grading="grade_summary",
    )
    _rename_keys(sample, "challengers.*", figures="metrics", fitted_here="is_training_sample")
    _migrate_format_1_metrics(sample, ". segments.*.* cohorts.* challengers.*.metrics")
    _rename_keys(sample, "waterfall.*", kind="reason", rows="row_count")
    _rename_keys(sample, "id_statistics", repeated="repeated_share", overlap="overlap_share", sampled="is_sampled")
    _rename_keys(sample, "design_effects", rows="mean_cluster_size", level="observed_expected")
    _rename_keys(
        sample,
        "deciles.* hosmer_lemeshow.groups.* recalibration.hosmer_lemeshow.groups.* grades.* grade_summary.overall",
        lowest="min_score",
        highest="max_score",
        rows="row_count",
        effective_rows="effective_row_count",
    )
    _migrate_format_1_distribution(sample, "profiles.*")
    _rename_keys(
        sample,
        "profiles.*",
        effective="effective_counts",
        constant="is_constant",
        out_of_range="out_of_range_share",
        log_size="log_magnitude",
        unseen="unseen_levels",
    )
    _rename_keys(sample, "grade_summary", ungraded="ungraded_row_count")
    _rename_keys(
        sample,
        "implementation",
        compared="compared_row_count",
        differing="differing_row_count",
        blank="blank_row_count",
        largest_gap="max_difference",
        largest_tolerance="max_tolerance",
        culprit="suspect_coefficient",
    )
    _rename_keys(sample, "implementation.suspect_coefficient", stated="specified", explained="explained_share")


def _migrate_format_1_model(run: JsonObject) -> None:
    _rename_keys(
        run,
        "model model.replication_fit",
        rows="row_count",
        selection_rows="selection_row_count",
        errors="covariance_type",
    )
    _rename_keys(run, "model.replication.*", given="specified")
    for scorer in [run["model"]["scorer"], *run["challengers"].values()]:
        del scorer["column" if scorer["equation"] else "equation"]  # it was null
        _rename_keys(scorer, ".", variables="encoders")
        _rename_keys(
            scorer, "encoders.*", fill="fill_value", lowest="min_value", highest="max_value", deviation="std_dev"
        )
        _rename_keys(scorer, "equation.columns.*", parts="factors")


def _migrate_format_1_check(check: JsonObject) -> None:
    """Rename a check's keys, and recover as fields what format 1 held only inside sentences."""
    _rename_keys(
        check,
        ".",
        evidence="effective_minority_count",
        obstacle="not_assessed_reason",
        waiver="not_applicable_reason",
        segment="is_segment",
    )
    check["is_escalated"] = check["reason"].startswith("Escalated")
    check["status_reason"] = check["reason"].removesuffix(check["detail"]).strip()
    column, separator, level = (check["subject"] or "").partition(" = ")
    if separator and (check["is_segment"] or check["id"] == "replication"):
        check["subject_level"] = {"column": column, "level": level}
    if check["value"] is None:
        return
    sample, detail = check["sample"], check["detail"]
    match check["id"]:
        case "excluded_rows":
            share = format_number(check["value"], "percent")
            check["summary"] = f"{share} of the rows in {sample} could not be used. {detail}"
        case "implementation":
            rows, explanation = format_count(check["value"], "row"), detail.partition(". ")[2]
            check["summary"] = f"In {sample}, production differs from the stated model in {rows}. {explanation}".strip()
        case "convergence":
            check["summary"] = detail


def _get_format_1_baseline_values(baseline: JsonObject) -> dict[str, float | None]:
    reversal_p_values = [reversal["adjusted_p"] for reversal in baseline["reversals"]]
    return {
        "excluded_rows": baseline["excluded_share"],
        "auc": baseline["auc"],
        "ks": baseline["ks"],
        "gini_drop": None if baseline["auc"] is None else 2 * baseline["auc"] - 1,
        "ks_drop": baseline["ks"],
        "rank_order": min(reversal_p_values, default=1) if baseline["effective_minority_count"] else None,
        "observed_expected": baseline["observed_expected"]["value"],
        "hosmer_lemeshow": baseline["hosmer_lemeshow"]["p_value"],
        "calibration_slope": baseline["calibration_slope"]["value"],
    }


_MIGRATIONS: dict[int, Callable[[JsonObject], None]] = {1: _migrate_format_1}
