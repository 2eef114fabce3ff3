"""Digests of JSON content."""

import hashlib
import json

from govreport.results.run import Run


def compute_json_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def compute_results_id(run: Run) -> str:
    """Identify what was computed. Library versions and last digits are omitted, so a rerun keeps its sign-offs."""
    check_results = sorted(
        json.dumps([check.id, check.sample, check.subject, check.computed_status, f"{round(check.value, 8):z.6g}"])
        for check in run.checks
    )
    settings = run.model_dump(mode="json", include={"as_of", "spec", "policy"}, exclude_defaults=True)
    input_digests = [file.sha256 for file in run.manifest.inputs]
    return compute_json_digest([settings, check_results, input_digests, run.previous and run.previous.results_id])[:12]
