"""Swap sets, against a direct count over the rows with pandas."""

import numpy as np
import pytest
from helpers.fixtures import AS_OF, make_loan_frame

import govreport

CUTOFF = 0.2
SPEC = {
    "model": {"name": "Loans"},
    "target": {"column": "bad"},
    "score": {"column": "pd", "kind": "probability"},
    "cutoff": CUTOFF,
    "challengers": {"rival": {"column": "rival", "kind": "probability"}},
}


def make_frame(seed):
    frame = make_loan_frame(seed=seed)
    return frame.assign(rival=frame.pd * np.random.default_rng(seed).uniform(0.5, 1, len(frame)))


def compute_swap_sets(frame, **spec_fields):
    results = govreport.validate(SPEC | spec_fields, dev=frame, as_of=AS_OF)
    return results.record.samples["dev"].challengers["rival"].swap_sets


@pytest.mark.parametrize("seed", range(3))
def test_sets_match_a_direct_count_on_the_rows_that_both_score(seed):
    frame = make_frame(seed)
    frame.loc[:99, "rival"] = np.nan
    paired = frame.dropna()
    by_model = paired.pd >= CUTOFF
    by_rival = paired.rival.rank(ascending=False) <= by_model.sum()
    masks = {
        "neither": ~by_model & ~by_rival,
        "model_only": by_model & ~by_rival,
        "challenger_only": ~by_model & by_rival,
        "both": by_model & by_rival,
    }
    swap_sets = compute_swap_sets(frame)
    assert {name: (item.row_count, item.events) for name, item in swap_sets} == {
        name: (mask.sum(), paired.bad[mask].sum()) for name, mask in masks.items()
    }
    assert swap_sets.model_only.row_count == swap_sets.challenger_only.row_count > 0


def test_frequency_weights_equal_repeated_rows():
    frame = make_frame(0).drop(columns="id")
    frame["count"] = 1 + frame.index % 3
    weighted = compute_swap_sets(frame, weight={"column": "count", "kind": "frequency"})
    repeated = compute_swap_sets(frame.loc[frame.index.repeat(frame["count"])])
    assert [(item.row_count, item.events) for _, item in weighted] == [
        (item.row_count, item.events) for _, item in repeated
    ]


def test_one_small_set_withholds_all_four():
    frame = make_loan_frame().assign(rival=lambda frame: frame.pd)
    assert compute_swap_sets(frame).model_only.row_count == 0
    extreme_indices = [frame.pd.idxmin(), frame.pd.idxmax()]
    frame.loc[extreme_indices, "rival"] = frame.pd[extreme_indices[::-1]].to_numpy()
    assert compute_swap_sets(frame) is None
