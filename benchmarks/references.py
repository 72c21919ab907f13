"""The standard test for each simulated design, from SciPy and statsmodels.

Each function takes the rows' loss differences and the table's columns, and returns a p-value. It is
told the dependence that offby has to find.
"""

import math

import numpy as np
import statsmodels.api as sm
from scipy import stats


def run_paired_t_test(differences, columns):
    return stats.ttest_1samp(differences, 0).pvalue


def run_weighted_t_test(differences, columns):
    model = sm.WLS(differences, np.ones(len(differences)), columns["weight"])
    return model.fit(cov_type="HC1", use_t=True).pvalues[0]


def run_cluster_test(names, differences, columns):
    """Cluster by one or two columns. A missing value is a cluster of its own."""
    groups = [np.unique(columns[name], return_inverse=True, equal_nan=False)[1] for name in names]
    return _fit_mean(differences, "cluster", groups=np.column_stack(groups).squeeze())


def run_replication_test(row_count, differences, columns):
    """Cluster a table that repeats the same `row_count` rows in order."""
    return _fit_mean(differences, "cluster", groups=np.arange(len(differences)) % row_count)


def run_block_test(block_length, differences, columns):
    """Cluster by blocks of consecutive rows."""
    return run_paired_t_test(differences.reshape(-1, block_length).mean(axis=1), columns)


def run_day_test(differences, columns):
    days = columns["timestamp"].astype("datetime64[D]")
    return run_cluster_test(["day"], differences, {"day": days})


def run_newey_west_test(differences, columns):
    """With the 1.3 √T lags of Lazarus, Lewis, Stock and Watson (2018)."""
    return _fit_mean(differences, "HAC", maxlags=math.ceil(1.3 * math.sqrt(len(differences))))


def run_panel_test(time_name, differences, columns):
    """The larger p-value of a test across series and a Newey-West test on the dates' means."""
    dates = np.unique(columns[time_name], return_inverse=True)[1]
    means = np.bincount(dates, differences) / np.bincount(dates)
    by_date = run_newey_west_test if len(means) > 12 else run_paired_t_test
    return max(by_date(means, columns), run_cluster_test(["unique_id"], differences, columns))


def _fit_mean(differences, cov_type, **keywords):
    model = sm.OLS(differences, np.ones(len(differences)))
    with np.errstate(invalid="ignore"):  # a two-way variance can be negative
        return model.fit(cov_type=cov_type, cov_kwds=keywords, use_t=True).pvalues[0]
