#!/usr/bin/env python3
"""PyTorch as the peer of Ravine's Cnn and of its update rules.

pytorch.py               times the cases of bench_mini_batch, and prints Google Benchmark's JSON
pytorch.py CIFAR_FOLDER  trains with Adam on one thread until the test accuracy reaches 65%
"""
import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

LAYOUTS = (torch.contiguous_format, torch.channels_last)


def cifar():
    return nn.Sequential(
        nn.Conv2d(3, 6, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(6, 16, 5), nn.MaxPool2d(2),
        nn.ReLU(), nn.Flatten(), nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(),
        nn.Linear(84, 10))


def mnist():
    return nn.Sequential(
        nn.Conv2d(1, 10, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(10, 20, 5), nn.Dropout2d(),
        nn.MaxPool2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(320, 50), nn.ReLU(), nn.Dropout(),
        nn.Linear(50, 10))


def wide():
    return nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(32, 64, 3, padding=1),
        nn.MaxPool2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(4096, 10))


def gradient(net, inputs, labels):
    net.zero_grad()
    cross_entropy(net(inputs), labels).backward()


@torch.inference_mode()
def predict(net, inputs, _labels=None):
    return net(inputs)


def seconds(task, make, shape, layout):
    """The mean time of a call, in the fastest of three tenths of a second."""
    arguments = (make().to(memory_format=layout), torch.randn(shape).to(memory_format=layout),
                 torch.full(shape[:1], 3))
    means = []
    for _ in range(3):
        start, calls = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < 0.1:
            task(*arguments)
            calls += 1
        means.append(spent / calls)
    return min(means)


def step_seconds(make, size, dtype):
    """An optimiser's own time for a step, in the fastest of three hundreds."""
    x, stiffness = torch.randn(size, dtype=dtype), torch.linspace(0.5, 2, size, dtype=dtype)
    x.grad = torch.empty_like(x)
    optimiser = make([x])
    totals = [0.0] * 3
    for step in range(300):
        torch.sub(x, step % 100 / 1000, out=x.grad).mul_(stiffness)
        start = time.perf_counter()
        optimiser.step()
        totals[step // 100] += time.perf_counter() - start
    return min(totals) / 100


def record(name, spent):
    return {"name": f"{name}/PyTorch", "run_type": "iteration", "real_time": spent, "time_unit": "s"}


def time_steps():
    torch.set_num_threads(1)
    rules = {"SGD": partial(torch.optim.SGD, lr=0.01, momentum=0.9), "AdaGrad": torch.optim.Adagrad,
             "Adam": torch.optim.Adam}
    sizes = [(500, "double"), (60_000, "float"), (600_000, "float")]
    return [record(f"mini-batch step/{name}, n = {size}, {scalar}",
                   min(step_seconds(partial(rule, fused=fused), size, getattr(torch, scalar))
                       for fused in (True, False)))
            for size, scalar in sizes for name, rule in rules.items()]


def time_networks():
    runs = []
    for name, task, make, shape, threads in [
        ("cnn gradient/CIFAR-10, batch 64, 1 thread", gradient, cifar, (64, 3, 32, 32), 1),
        ("cnn gradient/CIFAR-10, batch 64, 2 threads", gradient, cifar, (64, 3, 32, 32), 2),
        ("cnn gradient/CIFAR-10, batch 4, 1 thread", gradient, cifar, (4, 3, 32, 32), 1),
        ("cnn gradient/MNIST, batch 256, 1 thread", gradient, mnist, (256, 1, 28, 28), 1),
        ("cnn gradient/32 and 64 channels, batch 64, 1 thread", gradient, wide, (64, 3, 32, 32), 1),
        ("cnn prediction/CIFAR-10, batch 1", predict, cifar, (1, 3, 32, 32), 1),
        ("cnn prediction/CIFAR-10, batch 256", predict, cifar, (256, 3, 32, 32), 1),
    ]:
        torch.set_num_threads(threads)
        best = min(seconds(task, make, shape, layout) for layout in LAYOUTS)
        runs.append(record(name, best))
    return runs


def read(paths, layout):
    records = np.concatenate([np.fromfile(path, np.uint8) for path in paths]).reshape(-1, 3073)
    records = torch.from_numpy(records)
    images = records[:, 1:].reshape(-1, 3, 32, 32).to(memory_format=layout)
    return images.float().div_(127.5).sub_(1), records[:, 0].long()


def train(folder, epochs=20, rate=0.001):
    torch.set_num_threads(1)
    torch.manual_seed(1)
    layout = min(LAYOUTS, key=lambda layout: seconds(gradient, cifar, (64, 3, 32, 32), layout))
    inputs, labels = read([folder / f"data_batch_{i}.bin" for i in range(1, 6)], layout)
    test_inputs, test_labels = read([folder / "test_batch.bin"], layout)
    net = cifar().to(memory_format=layout)
    adam = torch.optim.Adam(net.parameters(), rate, fused=True)
    decay = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, epochs * -(-len(labels) // 64))
    spent = 0
    print("epoch\tcpu_seconds\taccuracy")
    for epoch in range(1, epochs + 1):
        start = time.process_time()
        for rows in torch.randperm(len(labels)).split(64):
            gradient(net, inputs[rows], labels[rows])
            adam.step()
            decay.step()
        spent += time.process_time() - start
        scores = torch.cat([predict(net, part) for part in test_inputs.split(250)])
        accuracy = 100 * (scores.argmax(1) == test_labels).float().mean().item()
        print(f"{epoch}\t{spent:.2f}\t{accuracy:.2f}", flush=True)
        if accuracy >= 65:
            break


if __name__ == "__main__":
    if len(sys.argv) > 1:
        train(Path(sys.argv[1]))
    else:
        print(json.dumps({"benchmarks": time_networks() + time_steps()}, indent=1))
