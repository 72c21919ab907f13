"""A comparison's statistics as people script them today. `processes.py` times it."""

import json
import sys
from itertools import combinations

import pandas as pd
from scipy import stats
from sklearn import metrics

path = sys.argv[1]
readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}
frame = readers[path.rpartition(".")[2]](path).dropna()
y, models = frame["y"], frame.columns.drop("y")
errors = {model: y - frame[model] for model in models}
losses = [{m: e.abs() for m, e in errors.items()}, {m: e**2 for m, e in errors.items()}]
scores = {}
for model, e in errors.items():
    mse = metrics.mean_squared_error(y, frame[model])
    scores[model] = {
        "mae": metrics.mean_absolute_error(y, frame[model]),
        "mse": mse,
        "rmse": mse**0.5,
        "r2": metrics.r2_score(y, frame[model]),
        "mean_error": e.mean(),
        "standard_errors": [own.sem() for own in (losses[0][model], losses[1][model], e)],
        "worst": losses[1][model].nlargest(10).index.tolist(),
    }
tests = [stats.ttest_rel(loss[a], loss[b]) for loss in losses for a, b in combinations(models, 2)]
print(json.dumps({"scores": scores, "p_values": [test.pvalue for test in tests]}))
