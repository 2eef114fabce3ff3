from functools import reduce

import numpy as np
import pytest

from govreport.engine.reduction import merge_aggregates
from govreport.evaluation.date_value_counts import count_values_by_date


@pytest.mark.parametrize("batch_count", [1, 7, 60])
def test_period_level_is_independent_of_batching(batch_count):
    rng = np.random.default_rng(0)
    days, noise = rng.integers(0, 360, 20_000), rng.random(20_000)
    macro = np.sin(days // 30)
    columns = {
        "macro": macro,
        "nearly": np.where(noise < 0.01, noise, macro),
        "with_missing": np.where(noise < 0.3, np.nan, macro),
        "partly": np.where(noise < 0.1, noise, macro),
        "continuous": noise,
        "rare_flag": (noise < 0.005).astype(int),
        "constant": np.ones(20_000),
        "all_missing": np.full(20_000, np.nan),
    }
    aggregates = (
        count_values_by_date(days[rows].astype("datetime64[D]"), {name: item[rows] for name, item in columns.items()})
        for rows in np.array_split(rng.permutation(20_000), batch_count)
    )
    counts = reduce(merge_aggregates, aggregates)
    assert [name for name in columns if counts[name].is_period_level] == ["macro", "nearly", "with_missing"]
    assert not len(counts["continuous"].days)
