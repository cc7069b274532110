#!/usr/bin/env python3
"""Prints scikit-learn's results on the UCI splits as Google Benchmark JSON: sklearn_peer.py [TABLE ...]

Each run is an MLPRegressor with 50 hidden units on standardised data, on one thread, with the solver
and iteration limit that give the table's lowest mean test RMSE. RAVINE_LONG_RUNS searches for them again.
"""
import json
import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

SETTINGS = [(solver, limit) for solver in ("lbfgs", "adam") for limit in (200, 1000)]
# How many splits to run, and the best setting.
TABLES = {"yacht": (20, "lbfgs", 1000), "energy": (20, "lbfgs", 1000), "concrete": (20, "lbfgs", 200),
          "power-plant": (3, "lbfgs", 1000), "wine-quality-red": (20, "adam", 200)}


def score(folder, splits, solver, limit):
    """The mean test RMSE and the mean seconds over the splits."""
    data = np.loadtxt(folder / "data.txt")
    results = []
    for seed, test_rows in enumerate(np.loadtxt(folder / "test_rows.txt", dtype=int)[:splits]):
        fitted = np.delete(data, test_rows, axis=0)
        mean, scale = fitted.mean(0), fitted.std(0)
        fitted, test = (fitted - mean) / scale, (data[test_rows] - mean) / scale
        model = MLPRegressor(hidden_layer_sizes=(50,), solver=solver, max_iter=limit, random_state=seed)
        start = time.perf_counter()
        model.fit(fitted[:, :-1], fitted[:, -1])
        seconds = time.perf_counter() - start
        errors = model.predict(test[:, :-1]) - test[:, -1]
        results.append((scale[-1] * np.sqrt(np.mean(errors**2)), seconds))
    return tuple(np.mean(results, axis=0))


def main(tables):
    warnings.simplefilter("ignore", ConvergenceWarning)
    runs = []
    for table in tables:
        folder = Path(os.environ["RAVINE_DATA_DIR"]) / "uci" / table
        splits, *best = TABLES[table]
        settings = SETTINGS if os.environ.get("RAVINE_LONG_RUNS") else [best]
        (rmse, seconds), solver, limit = min((score(folder, splits, *setting), *setting) for setting in settings)
        runs.append({"name": f"training to equal error/{table}/scikit-learn {solver}", "run_type": "iteration",
                     "real_time": seconds, "time_unit": "s", "RMSE": rmse, "Networks": 1, "Iterations": limit,
                     "Splits": splits})
    json.dump({"benchmarks": runs}, sys.stdout, indent=1)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or TABLES)
