"""400 synthetic rows that R can reproduce. The R commands beside expected values assume this preamble:

library(pROC); library(rms); library(car); library(sandwich); library(survey); library(glmnet)
i <- 1:400; x <- ((i*37) %% 101 - 50)/25; z <- ((i*53) %% 23 - 11)/6 + x/2; g <- factor((i %% 3 + (x > 1)) %% 4)
y <- as.numeric((31*i^2 + 17*i) %% 997 / 997 < plogis(-0.8 + 0.8*x + 0.4*z))
s <- x - 1; p <- plogis(s); w <- 1 + (7*i) %% 5 + 3*(1 - y); id <- ifelse(i <= 300, (i + 2) %/% 3, i)
d <- svydesign(~1, weights = ~w, data = data.frame(y, s, p, w))

Each glm was run with control = glm.control(1e-14, 100).
"""

import numpy as np
from scipy.special import expit

from govreport.stats.frequency_table import FrequencyTable, Weights

_ROW_NUMBERS = np.arange(1, 401)
X = (_ROW_NUMBERS * 37 % 101 - 50) / 25
Z = (_ROW_NUMBERS * 53 % 23 - 11) / 6 + X / 2
LEVEL = (_ROW_NUMBERS % 3 + (X > 1)) % 4
Y = (expit(-0.8 + 0.8 * X + 0.4 * Z) > (31 * _ROW_NUMBERS**2 + 17 * _ROW_NUMBERS) % 997 / 997).astype(np.int8)
SCORE = X - 1
W = 1.0 + 7 * _ROW_NUMBERS % 5 + 3 * (1 - Y)
ID = np.where(_ROW_NUMBERS <= 300, (_ROW_NUMBERS + 2) // 3, _ROW_NUMBERS).astype(np.uint64)

SURVEY_CORRECTION = (400 / 399) ** 0.5  # the survey package's variances include the factor n / (n - 1)
WEIGHT_SCALES = [1e-6, 1 / W.sum(), 0.37, 1e6]


def make_sampling_weights(weight):
    return Weights(weight, weight**2)


def make_table_from_rows(scores, outcomes, weights=None):
    return FrequencyTable.from_values(np.array(scores, float), np.array(outcomes, np.int8), weights or Weights())


def make_table_from_counts(keys, non_events, events):
    return FrequencyTable(np.array(keys, float), np.array([non_events, events, np.zeros(len(keys))], float))


def make_unweighted_table():
    return make_table_from_rows(SCORE, Y)


def make_sampling_weighted_table(scale=1.0):
    return make_table_from_rows(SCORE, Y, make_sampling_weights(W * scale))


def make_frequency_weighted_table():
    return make_table_from_rows(SCORE, Y, Weights(W))


def make_repeated_row_table():
    return make_table_from_rows(SCORE.repeat(W.astype(int)), Y.repeat(W.astype(int)))


def split_row_indices(batch_count):
    return np.array_split(np.random.default_rng(batch_count).permutation(400), batch_count)


def compute_std_error(estimate):
    """Return the standard error implied by a symmetric 95% interval."""
    lower_bound, upper_bound = estimate.interval
    return (upper_bound - lower_bound) / 2 / 1.959963984540054


def flatten_estimate(estimate):
    return (estimate.value, *estimate.interval)
