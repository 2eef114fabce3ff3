"""The closing section: the validator's opinion, the decision and the signatures."""

from govreport.formatting import format_date, format_list
from govreport.report.context import ReportContext
from govreport.report.decision_banner import build_decision_banner
from govreport.report.document import DocumentElement, MarkdownElement, Section, SignatureLines
from govreport.results.run import Run
from govreport.storage.notes_template import DEFAULT_SIGN_OFFS


def build_sign_off_section(context: ReportContext) -> Section:
    run = context.run
    elements: list[DocumentElement] = [
        MarkdownElement(get_opinion_label(run), run.notes.opinion),
        build_decision_banner(run),
        SignatureLines(list_signatures(run)),
    ]
    return Section("sign_off", "Sign-off", _describe_sign_off_state(run), blocks=elements)


def get_opinion_label(run: Run) -> str:
    is_stale = run.notes.opinion and run.notes_are_stale
    return "Validator's opinion, written for earlier results" if is_stale else "Validator's opinion"


def list_signatures(run: Run) -> list[tuple[str, str]]:
    """Return each role with its signer and date, which are blank unless the sign-off names these results."""
    return [
        (sign_off.role, f"{sign_off.name}, {format_date(sign_off.date)}" if run.is_signed and sign_off.date else "")
        for sign_off in run.notes.sign_offs or DEFAULT_SIGN_OFFS
    ]


def _describe_sign_off_state(run: Run) -> str:
    if not run.is_signed:
        return f"This report is a draft: nobody has signed its results ({run.results_id})."
    if pending_roles := [role for role, signature in list_signatures(run) if not signature]:
        return f"This report is partly signed for the results {run.results_id}. Pending: {format_list(pending_roles)}."
    return f"This report is signed off. The signatures apply only to the results {run.results_id}."
