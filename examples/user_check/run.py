"""A bank's own check, on the synthetic loan book. Run `.venv/bin/python examples/user_check/run.py [DIRECTORY]`."""

import sys
from pathlib import Path

import govreport


def measure_top_decile_capture(context):
    riskiest = context.sample.deciles[-1]
    yield govreport.Measurement(
        value=riskiest.events / context.sample.observed,
        detail=f"The riskiest decile holds {riskiest.events:,.0f} of the {context.sample.observed:,.0f} events.",
    )


TOP_DECILE_CAPTURE = govreport.CheckDefinition(
    govreport.CheckMetadata(
        id="top_decile_capture",
        title="Top decile capture",
        description="Share of the events in the riskiest decile",
        topic="discrimination",
        scope="outcome",
        number_format="percent",
    ),
    measure_top_decile_capture,
    default_rule={"role": "primary", "amber": {"below": 0.45}, "red": {"below": 0.25}},
)

if __name__ == "__main__":
    results = govreport.validate(Path(__file__).parents[1] / "loan_book" / "model.yaml", checks=[TOP_DECILE_CAPTURE])
    results.write(sys.argv[1] if len(sys.argv) > 1 else "report")
    print(results.checks.query("id == 'top_decile_capture'")[["sample", "value", "status"]])
