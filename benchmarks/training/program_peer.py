#!/usr/bin/env python3
"""The script that one would write in place of the ravine program, in the current folder:
program_peer.py train|predict|export"""
import pickle
import sys

import numpy as np


def read_columns():
    import pyarrow.csv

    table = pyarrow.csv.read_csv("table.csv", pyarrow.csv.ReadOptions(use_threads=False))
    return np.column_stack([column.to_numpy() for column in table.columns])


def load():
    with open("model.pickle", "rb") as file:
        return pickle.load(file)


def train():
    from sklearn.neural_network import MLPRegressor

    data = np.random.default_rng(1).permutation(read_columns())
    mean, scale = data.mean(0), data.std(0)
    test, fitted = np.split((data - mean) / scale, [len(data) * 15 // 100])
    networks = [MLPRegressor(hidden_layer_sizes=(32,), solver="lbfgs", random_state=seed)
                .fit(fitted[:, :-1], fitted[:, -1]) for seed in range(5)]
    errors = np.mean([network.predict(test[:, :-1]) for network in networks], 0) - test[:, -1]
    with open("model.pickle", "wb") as file:
        pickle.dump((networks, mean, scale), file)
    print(scale[-1] * np.sqrt(np.mean(errors**2)))


def predict():
    import pyarrow.csv

    networks, mean, scale = load()
    inputs = (read_columns() - mean[:-1]) / scale[:-1]
    outputs = np.array([network.predict(inputs) for network in networks]) * scale[-1] + mean[-1]
    values, margins = outputs.mean(0), 1.96 * outputs.std(0)
    answers = pyarrow.table({"y": values, "low": values - margins, "high": values + margins})
    pyarrow.csv.write_csv(answers, sys.stdout.buffer)


def export():
    networks, mean, scale = load()
    arrays = [mean, scale, *(array for network in networks for array in network.coefs_ + network.intercepts_)]
    with open("model.h", "w") as file:
        for number, array in enumerate(arrays):
            print(f"static const double a{number}[] = {{{', '.join(map(repr, array.ravel().tolist()))}}};", file=file)


if __name__ == "__main__":
    {"train": train, "predict": predict, "export": export}[sys.argv[1]]()
