"""No output describes fewer than `min_cell_rows` rows: a row with unique values is planted, and searched for."""

import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pikepdf
import pytest

import govreport
from govreport.models.preprocessing.level_digests import is_digest_name
from govreport.results.disclosure.earlier_runs import protect_earlier_run
from govreport.results.disclosure.pooling import SMALL_SEGMENTS
from govreport.results.disclosure.suppression import suppress_run
from govreport.stats.rounding import find_round_value_between, round_down, round_up
from tests.helpers.external_tools import extract_page_texts

SPEC = {
    "model": "Disclosure",
    "target": "default",
    "id": "loan_id",
    "date": "opened",
    "segments": ["branch"],
    "predictors": {
        "income": "numeric",
        "children": "numeric",
        "housing": {"type": "categorical", "unseen": "reference"},
        "employer": {"type": "categorical", "rare": "1%", "unseen": "reference"},
    },
}
PLANTED_ROW = {
    "loan_id": "ID-PLANTED",
    "income": 7654321.0,
    "children": -86421.0,
    "housing": "Lighthouse",
    "employer": "Quuxcorp",
    "branch": "Zanzibar",
    "default": 1,
}
PLANTED_TEXTS = ["ID-PLANTED", "7654321", "7,654,321", "86421", "86,421", "86,420", "ighthouse", "uuxcorp", "anzibar"]
NO_SUPPRESSION = {"min_cell_rows": 1}


def make_frame(seed, start_date, day_count, row_count=800):
    rng = np.random.default_rng(seed)
    income = rng.normal(50_000, 10_000, row_count)
    return pd.DataFrame(
        {
            "loan_id": [f"L{seed}-{index}" for index in range(row_count)],
            "opened": pd.Timestamp(start_date) + pd.to_timedelta(rng.integers(0, day_count, row_count), "D"),
            "income": income,
            "children": rng.integers(0, 4, row_count).astype(float),
            "housing": rng.choice(["own", "rent"], row_count),
            "employer": rng.choice(["public", "private"], row_count),
            "branch": rng.choice(["north", "south"], row_count, p=[0.7, 0.3]),
            "default": (rng.random(row_count) < 1 / (1 + np.exp(1.5 + (income - 50_000) / 10_000))).astype(int),
        }
    )


def plant_rows(frame, opened, *changes):
    rows = [PLANTED_ROW | {"opened": pd.Timestamp(opened)} | change for change in changes or [{}]]
    return pd.concat([frame, pd.DataFrame(rows)], ignore_index=True)


def validate_frame(frame, spec=SPEC, **options):
    return govreport.validate(spec, dev=frame, as_of=date(2024, 1, 15), **options)


def read_outputs(results, output_directory, formats):
    """Return the text of every output, archive member and attachment."""
    results.write(output_directory, formats=formats)
    texts = []
    for path in output_directory.iterdir():
        if path.suffix == ".pdf":
            texts += extract_page_texts(path)
            with pikepdf.open(path) as pdf:
                texts += [item.get_file().read_bytes().decode(errors="replace") for item in pdf.attachments.values()]
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                texts += [archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml")]
        else:
            texts.append(path.read_text())
    return "\n".join(texts)


def find_planted_texts(text, *extra_texts):
    return [planted for planted in (*PLANTED_TEXTS, *extra_texts) if planted in text]


@pytest.fixture(scope="module")
def development():
    return plant_rows(make_frame(0, "2023-01-01", 365), "2019-07-23")


@pytest.fixture(scope="module")
def baseline(development):
    return validate_frame(development)


def test_search_finds_planted_values_without_suppression(development):
    text = validate_frame(development, policy=NO_SUPPRESSION).record.model_dump_json()
    assert {"7654321", "86421", "ighthouse", "uuxcorp", "anzibar", "2019-07-23"} <= {
        *find_planted_texts(text, "2019-07-23")
    }


def test_no_output_of_a_validation_holds_a_planted_value(baseline, tmp_path):
    text = read_outputs(baseline, tmp_path, ["html", "xlsx", "docx", "json"])
    assert not find_planted_texts(text, "2019-07", "2019Q3")
    assert "counted under north: 1 branch segment with 1 row" in text


def test_no_output_of_a_review_holds_a_stray_row(baseline, tmp_path):
    extract = plant_rows(make_frame(1, "2024-01-01", 91), "2024-04-03")
    review = govreport.review(baseline, extract, as_of=date(2024, 4, 5))
    assert not find_planted_texts(read_outputs(review, tmp_path, ["pdf", "json"]), "2024-04-03", "3 April")
    stray = review.record.samples["2024Q2"]
    assert (stray.rows_read, stray.events, stray.profiles, stray.is_suppressed) == (1, None, {}, True)
    assert "2024Q2" not in review.record.cohort_parts.stored


@pytest.mark.parametrize("seed", range(6))
def test_planted_rows_are_absent_and_totals_are_kept(seed):
    min_cell_rows = [5, 12][seed % 2]
    row_count = int(np.random.default_rng(seed).integers(1, min_cell_rows))
    changes = [{"loan_id": f"ID-PLANTED{index}", "default": index % 2} for index in range(row_count)]
    frames = [
        plant_rows(make_frame(seed, "2023-01-01", 181), "2019-07-23", *changes),
        plant_rows(make_frame(seed + 10, "2023-07-01", 92), "2023-12-17", *changes),
    ]
    run = validate_frame(frames[0], oot=frames[1], policy={"min_cell_rows": min_cell_rows}).record
    assert not find_planted_texts(run.model_dump_json(), "2019-07", "2023-12-17", "2023Q4")
    assert suppress_run(run).model_dump_json() == run.model_dump_json()
    for sample in run.samples.values():
        for groups in (sample.segments["branch"], sample.cohorts, sample.outcome_timing.months):
            assert min(group.labeled_row_count for group in groups.values()) >= min_cell_rows
            assert sum(group.observed for group in groups.values()) == pytest.approx(sample.observed)
            assert sum(group.expected for group in groups.values()) == pytest.approx(sample.expected)
        profile = sample.profiles["housing"]
        rates = [profile.events[index] / profile.distribution.counts[index] for index in profile.pooled_bins]
        assert rates == pytest.approx([rates[0]] * 2)
        assert sum(profile.events) == pytest.approx(sample.events)


def test_review_scores_a_level_that_is_stored_as_a_digest():
    changes = [{"loan_id": f"P{index}", "default": index % 2, "income": 5e4, "children": 1} for index in range(4)]
    frame = plant_rows(make_frame(0, "2023-01-01", 365), "2023-05-05", *changes)
    extract = make_frame(1, "2024-01-01", 91)
    extract.loc[:199, ["housing", "employer"]] = ["Lighthouse", "Quuxcorp"]
    concealed, exact = (
        govreport.review(validate_frame(frame, policy=policy), extract, as_of=date(2024, 4, 5)).record
        for policy in ("standard", NO_SUPPRESSION)
    )
    assert sum(map(is_digest_name, concealed.model.scorer.encoders["housing"].levels)) == 1
    assert concealed.samples["2024Q1"].expected == pytest.approx(exact.samples["2024Q1"].expected)
    assert not any(profile.unseen_levels for profile in concealed.samples["2024Q1"].profiles.values())


def test_review_does_not_copy_the_leaks_of_an_unprotected_run(development):
    exact = validate_frame(development, policy=NO_SUPPRESSION)
    previous = exact.record.replace_fields(status_rules_version=1)  # as format 1 is migrated
    protected = protect_earlier_run(previous, 5)
    assert find_planted_texts(protected.model_dump_json(), "2019Q3") == ["86421"]  # a cut of the frozen bins
    review = govreport.review(exact, make_frame(1, "2024-01-01", 91), as_of=date(2024, 4, 5), policy="standard")
    assert not {"ighthouse", "uuxcorp", "anzibar"} & {*find_planted_texts(review.record.model_dump_json())}
    assert not review.record.previous.model_changed


def test_small_segments_form_one_segment_when_they_are_enough_together():
    changes = [{"loan_id": f"P{index}", "branch": f"Zanzibar {index}", "income": 5e4} for index in range(6)]
    sample = validate_frame(plant_rows(make_frame(0, "2023-01-01", 365), "2023-05-05", *changes)).record.samples["dev"]
    pool = sample.segments["branch"][SMALL_SEGMENTS]
    assert (list(sample.segments["branch"])[:2], pool.scored_row_count, pool.observed) == (["north", "south"], 6, 6)


def test_suppression_keeps_the_breaches_of_small_groups():
    changes = [
        {"loan_id": f"P{index}", "income": 7e4 + index, "children": 999_999.0, "housing": "own"} for index in range(25)
    ]
    oot = plant_rows(make_frame(1, "2023-07-01", 92), "2023-08-05", *changes)
    spec = SPEC | {"predictors": {"income": "numeric", "children": {"type": "numeric", "cap": 3}}}
    exact, concealed = (
        validate_frame(make_frame(0, "2023-01-01", 181), spec, oot=oot, policy={"min_cell_rows": row_count}).record
        for row_count in (5, 30)
    )

    def list_breaches(run):
        return {(check.id, check.is_segment, check.status) for check in run.checks if check.is_breach}

    assert {("sentinel_values", False), ("observed_expected", True)} <= {key[:2] for key in list_breaches(exact)}
    assert list_breaches(exact) <= list_breaches(concealed)
    assert not find_planted_texts(concealed.model_dump_json(), "999,999", "999999.0")


def test_small_sample_keeps_its_row_counts_only(development, tmp_path):
    results = validate_frame(development, oot=plant_rows(development[:0], "2023-12-17"))
    assert not find_planted_texts(read_outputs(results, tmp_path, ["html", "xlsx", "json"]), "2023-12-17")
    assert all(np.isnan(check.value) for check in results.record.checks if check.sample == "oot")


def test_small_part_is_added_to_the_adjacent_part(baseline):
    january = govreport.review(baseline, make_frame(1, "2024-01-01", 31), as_of=date(2024, 2, 5))
    run = govreport.review(
        january, plant_rows(make_frame(1, "2024-01-01", 31)[:0], "2024-02-13"), as_of=date(2024, 3, 5)
    ).record
    assert [part.rows_read for part in run.cohort_parts.stored["2024Q1"].parts] == [801]
    assert not find_planted_texts(run.model_dump_json(), "2024-02-13")


def test_extreme_scores_are_rounded(baseline, development):
    exact_scores = validate_frame(development, policy=NO_SUPPRESSION).record.samples["dev"].deciles
    deciles = baseline.record.samples["dev"].deciles
    assert deciles[0].max_score == pytest.approx(exact_scores[0].max_score)
    for score in (deciles[0].min_score, deciles[-1].max_score, baseline.record.samples["dev"].curve.score[-1]):
        assert score == float(f"{score:.3g}")


def test_quantile_cap_is_not_the_value_of_an_extreme_row(development):
    spec = SPEC | {
        "predictors": {"income": {"type": "numeric", "cap": {"quantile": 0.999}, "floor": {"quantile": 0.001}}}
    }
    encoder = validate_frame(development, spec).record.model.scorer.encoders["income"]
    assert not {encoder.floor, encoder.cap, encoder.min_value, encoder.max_value} & set(development["income"])
    assert (development["income"] > encoder.max_value).sum() == 1


@pytest.mark.parametrize(
    ("lower", "upper", "expected"), [(81_234.5, 7_654_321, 82_000), (80, 81, 80.1), (-5.55, -5.5, -5.54)]
)
def test_round_value_lies_strictly_between(lower, upper, expected):
    assert find_round_value_between(lower, upper) == expected


def test_bounds_round_outwards():
    assert (round_down(-1.231, 3), round_up(1.231, 3), round_up(0.1, 3)) == (-1.24, 1.24, 0.1)


def test_chain_continues_after_a_review_of_a_small_cohort(baseline, tmp_path):
    extract = make_frame(1, "2024-01-01", 91)
    first = govreport.review(
        baseline, plant_rows(extract[:0], "2024-04-01", {}, {"loan_id": "B"}), as_of=date(2024, 4, 1)
    )
    text = read_outputs(first, tmp_path, ["html", "json"])
    assert not find_planted_texts(text)
    assert "too few to be stored" in text
    second = govreport.review(first, make_frame(2, "2024-04-02", 89), as_of=date(2024, 7, 5))
    assert second.record.history[-1].figures.scored_row_count == 800
