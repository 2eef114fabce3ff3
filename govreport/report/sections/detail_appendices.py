"""The appendices that hold the long tables of the data and test sections."""

from govreport.report.context import ReportContext
from govreport.report.document import DocumentElement, Heading, Section, is_empty_element
from govreport.report.sections.calibration import iter_calibration_details
from govreport.report.sections.data import iter_data_details
from govreport.report.sections.discrimination import iter_discrimination_details
from govreport.report.sections.rating_grades import iter_grade_details
from govreport.report.sections.segments import iter_segment_details
from govreport.report.sections.stability import iter_stability_details

_TEST_DETAILS_BY_HEADING = {
    "Rating grades": iter_grade_details,
    "Discrimination and rank ordering": iter_discrimination_details,
    "Calibration": iter_calibration_details,
    "Stability": iter_stability_details,
    "Segments": iter_segment_details,
}


def build_detail_appendices(context: ReportContext) -> list[Section]:
    """Return the appendices that have any content."""
    test_elements: list[DocumentElement] = []
    for heading, iter_details in _TEST_DETAILS_BY_HEADING.items():
        if elements := [item for item in iter_details(context) if not is_empty_element(item)]:
            test_elements += [Heading(heading), *elements]
    data_elements = [item for item in iter_data_details(context) if not is_empty_element(item)]
    sections = [
        Section("data_details", "Data in detail", blocks=data_elements, appendix=True),
        Section("test_details", "Test results in detail", blocks=test_elements, appendix=True),
    ]
    return [section for section in sections if section.blocks]
