#!/usr/bin/env python3
"""Prints the peers' times for the cases of everyday.cpp, as Google Benchmark JSON."""
import json
import os
import pickle
import subprocess
import sys
import tempfile
import timeit
import warnings
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import joblib
import numpy as np
import pandas
import pyarrow.csv
from sklearn.neural_network import MLPClassifier, MLPRegressor

SCRIPT = Path(__file__).resolve().with_name("program_peer.py")
USUAL, LARGE = (8, 50, 1), (100, 300, 300, 1)
random = np.random.default_rng(1)


def run(name, call, times, repeat=1):
    seconds = min(timeit.repeat(call, number=times, repeat=repeat)) / times
    return {"name": name, "run_type": "iteration", "real_time": seconds, "time_unit": "s"}


def write_table(values, form="%g", copies=1, separator=","):
    line = separator.join([form] * values.shape[1]) + "\n"
    rows = "".join(line % tuple(row) for row in values.tolist())
    with open("table.csv", "w") as file:
        print(*(f"c{j}" for j in range(values.shape[1])), sep=separator, file=file)
        file.writelines([rows] * copies)


def networks_of(widths, count, dtype=float):
    """With several outputs, classifiers. L-BFGS leaves no state in them but their weights."""
    kind = MLPClassifier if widths[-1] > 1 else MLPRegressor
    inputs, targets = random.normal(size=(20, widths[0])).astype(dtype), np.arange(20, dtype=dtype) % 10
    return [kind(hidden_layer_sizes=widths[1:-1], activation="tanh", solver="lbfgs", max_iter=1).fit(inputs, targets)
            for _ in range(count)]


def program():
    def command(case, word):
        usages = []

        def start_to_exit():
            with open("out.txt", "w") as out:
                child = subprocess.Popen([sys.executable, "-W", "ignore", SCRIPT, word], stdout=out)
                _, child.returncode, usage = os.wait4(child.pid, 0)
            if child.returncode != 0:
                sys.exit(f"{SCRIPT.name} {word} failed")
            usages.append(usage)

        result = run(f"the ravine program/{word}, {case}/Python script", start_to_exit, 1)
        return result | {"Peak, MB": round(usages[0].ru_maxrss * 1024 / 1e6)}

    for rows in (1000, 10_000):
        x = random.random((8, rows))
        y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
        write_table(np.column_stack([*x, y + random.normal(size=rows)]))
        yield command(f"{rows:,} rows", "train") | {"RMSE": float(Path("out.txt").read_text())}
    for rows, copies in ((1000, 1), (20_000, 50)):
        write_table(random.random((rows, 8)), copies=copies)
        yield command(f"{rows * copies:,} rows", "predict")
    yield command("1,605 weights", "export")
    Path("model.pickle").write_bytes(pickle.dumps((networks_of(LARGE, 5), np.zeros(101), np.ones(101))))
    yield command("604,505 weights", "export")


def tables():
    def read(case, separator=",", mark="."):
        options = (pyarrow.csv.ReadOptions(use_threads=False), pyarrow.csv.ParseOptions(delimiter=separator),
                   pyarrow.csv.ConvertOptions(decimal_point=mark, auto_dict_encode=True))
        readers = {"pyarrow": lambda: pyarrow.csv.read_csv("table.csv", *options),
                   "pandas": lambda: pandas.read_csv("table.csv", sep=separator, decimal=mark)}
        if mark == ".":
            readers["numpy.loadtxt"] = lambda: np.loadtxt("table.csv", delimiter=",", skiprows=1)
        return [run(f"reading a table/{case}/{name}", reader, 1, repeat=4) for name, reader in readers.items()]

    for rows, copies in ((1000, 1), (100_000, 1), (100_000, 10)):
        write_table(random.uniform(0, 100, (rows, 10)), copies=copies)
        yield from read(f"{rows * copies:,} x 10")
    write_table(random.uniform(-1, 1, (100_000, 10)), "%.17g")
    yield from read("100,000 x 10, 17 digits")
    write_table(random.integers(0, 256, (5000, 785)), "%d")
    yield from read("5,000 x 785, whole numbers")
    labels = [[f'"site {k}"' for k in random.integers(0, 20, 100_000)] for _ in range(2)]
    numbers = [[f"{x:g}".replace(".", ",") if x > 0 else "" for x in random.uniform(-5.26, 100, 100_000)] for _ in range(8)]
    write_table(np.array(labels + numbers, dtype=object).T, "%s", separator=";")
    yield from read("100,000 x 10, labels, gaps, decimal commas", ";", ",")


def models():
    def predict(case, rows, widths=USUAL, count=5, dtype=float):
        networks = networks_of(widths, count, dtype)
        inputs = random.normal(size=(rows, widths[0])).astype(dtype)
        calls = [network.predict_proba if widths[-1] > 1 else network.predict for network in networks]
        return run(f"using a model/{case}/scikit-learn", lambda: sum(call(inputs) for call in calls) / count,
                   min(500, max(1, 300_000 // rows // (widths[0] // 8))))

    yield predict("1 row, 1 network", 1, count=1)
    yield predict("1 row", 1)
    yield predict("100,000 rows, 1 network", 100_000, count=1)
    yield predict("100,000 rows", 100_000)
    yield predict("1,000,000 rows", 1_000_000)
    yield predict("1 row, float", 1, dtype=np.float32)
    yield predict("100,000 rows, float", 100_000, dtype=np.float32)
    yield predict("10,000 rows, 64-100-10 classes", 10_000, (64, 100, 10))


def model_files():
    def save(library, networks):
        """As safely as Ravine does: to the disk under another name, which then changes."""
        with open("draft", "wb") as file:
            library.dump(networks, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace("draft", "model")

    def load(library):
        with open("model", "rb") as file:
            library.load(file)

    for widths, weights, times in ((USUAL, "2,505", 50), (LARGE, "604,505", 5)):
        networks = networks_of(widths, 5)
        for library in (joblib, pickle):
            yield run(f"model files/save {weights} weights/{library.__name__}", lambda: save(library, networks), times)
            yield run(f"model files/load {weights} weights/{library.__name__}", lambda: load(library), times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # The program comes first, for a child's peak memory counts from that of its parent.
        json.dump({"benchmarks": [*program(), *tables(), *models(), *model_files()]}, sys.stdout, indent=1)
