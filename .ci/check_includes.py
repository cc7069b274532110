#!/usr/bin/env python3
"""Checks that headers include only their own row of folders or upper ones, and that ravine.hpp reaches
every header that is not opt-in."""
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent / "include" / "ravine"
ROWS = [["core"], ["problem"], ["step", "search"], ["solvers"], ["nn", "stats", "sparse"], ["train"],
        ["io", "mpi"], ["ravine.hpp"]]
OPT_IN = ("io/", "mpi/")

row_of = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
includes = {path.relative_to(ROOT).as_posix(): re.findall(r'#include [<"]ravine/(.+?)[>"]', path.read_text())
            for path in ROOT.rglob("*.hpp")}

faults = [f"{header} includes {other}, which is in a lower row"
          for header, others in includes.items() for other in others
          if row_of[other.split("/")[0]] > row_of[header.split("/")[0]]]

reached = set()
waiting = ["ravine.hpp"]
while waiting:
    if (header := waiting.pop()) not in reached:
        reached.add(header)
        waiting += includes[header]
faults += [f"ravine.hpp {'reaches' if header in reached else 'misses'} {header}"
           for header in includes if (header in reached) == header.startswith(OPT_IN)]

if faults:
    sys.exit("\n".join(faults))
print(f"The includes of {len(includes)} headers are in order.")
