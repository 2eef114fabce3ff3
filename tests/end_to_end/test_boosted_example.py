import runpy

from helpers.fixtures import EXAMPLES

from govreport.report.builder import build_document
from govreport.report.document import Paragraph
from govreport.report.finding_items import list_finding_items


def test_page_one_names_both_planted_faults(tmp_path):
    run = runpy.run_path(str(EXAMPLES / "boosted" / "run.py"))["validate_model"](tmp_path).record
    blocks = build_document(run).sections[0].blocks
    text = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
    assert "should rise with debt-to-income" in text
    assert "age ≤ 31 and channel “broker”" in text
    assert {item.title for item in list_finding_items(run)[:2]} == {
        "An effect is not monotone in its expected direction: debt-to-income",
        "Weak segment: age ≤ 31 and channel “broker”",
    }
    assert run.recommendation.cause == "misspecification"
