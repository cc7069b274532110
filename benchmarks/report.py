#!/usr/bin/env python3
"""Writes Google Benchmark results into the docs: report.py [RESULTS.json ...]

A benchmark named topic/case/contestant becomes a row of the table that stands between
`<!-- figures: topic -->` and `<!-- end -->` in a page of docs/performance. Contestants whose name
starts with "ravine" get their speed-up over the fastest peer; "Ravine" marks a row of ours that is no
fair race. The folder of a file says which build it comes from. The summary and the chart are then made
again from all the tables.

With --races first, it only prints a filter for the cases in those files that have a speed-up.
"""
import json
import math
import re
import sys
from pathlib import Path
from statistics import median

from chart import chart

DOCS = Path(__file__).resolve().parent.parent / "docs"
NATIVE = "Native"
PORTABLE = {"bench-plain": "Plain", "bench-blas": "BLAS"}
BUILDS = [NATIVE, *PORTABLE.values()]
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
BOOKKEEPING = {
    "name", "family_index", "per_family_instance_index", "run_name", "run_type", "repetitions",
    "repetition_index", "threads", "iterations", "real_time", "cpu_time", "time_unit", "label",
    "aggregate_name", "aggregate_unit", "error_occurred", "error_message", "seconds",
}
BLOCK = re.compile(r"(<!-- figures: (.+?) -->\n)(.*?)(<!-- end -->)", re.S)


def is_ours(contestant):
    return contestant.lower().startswith("ravine")


def read_runs(paths):
    """{build: {topic: {case: {contestant: run}}}}, with the fastest of each one's repetitions."""
    builds = {build: {} for build in BUILDS}
    for path in map(Path, paths):
        runs = [run for run in json.loads(path.read_text() or "{}").get("benchmarks", [])
                if run["run_type"] == "iteration"]
        # A file of peers alone comes from Python, which is the same for every build.
        compiled = any(is_ours(run["name"].split("/")[2]) for run in runs)
        for run in runs:
            topic, case, contestant = run["name"].split("/")[:3]
            failed = run.get("error_occurred")
            run["seconds"] = math.inf if failed else run["real_time"] * SECONDS[run["time_unit"]]
            for build in [PORTABLE.get(path.parent.name, NATIVE)] if compiled else BUILDS:
                known = builds[build].setdefault(topic, {}).setdefault(case, {})
                if contestant not in known or run["seconds"] < known[contestant]["seconds"]:
                    known[contestant] = run
    return builds


def speed_up(runs, name):
    """That of one contestant of a case, or None."""
    if not name.startswith("ravine") or name not in runs:
        return None
    peers = [run["seconds"] for other, run in runs.items() if not is_ours(other)]
    ratio = min(peers, default=math.inf) / runs[name]["seconds"]
    return ratio if 0 < ratio < math.inf else None


def duration(run):
    if math.isinf(run["seconds"]):
        return run["error_message"]
    unit = next((u for u in ("s", "ms", "us") if run["seconds"] >= SECONDS[u]), "ns")
    return f"{number(run['seconds'] / SECONDS[unit], 3)} {unit.replace('u', 'µ')}"


def number(value, digits):
    return f"{value:,.0f}" if 10**digits - 1 < abs(value) < 1e9 else f"{value:.{digits}g}"


def markdown(header, rows):
    """The table without its empty columns."""
    kept = [k for k in range(len(header)) if any(row[k] for row in rows)]
    return "".join("| " + " | ".join(row[k] for k in kept) + " |\n"
                   for row in [header, ["---"] * len(header), *rows])


def table(builds, topic):
    cases = builds[NATIVE][topic]
    counters = sorted({key for runs in cases.values() for run in runs.values() for key in run} - BOOKKEEPING)
    rows = []
    for case, runs in cases.items():
        for place, (name, run) in enumerate(sorted(runs.items(), key=lambda item: not is_ours(item[0]))):
            ratios = [speed_up(builds[build].get(topic, {}).get(case, {}), name) for build in BUILDS]
            rows.append([case if place == 0 else "", name, duration(run),
                         *(f"**{ratio:.2f}x**" if ratio else "" for ratio in ratios),
                         *(number(run[key], 4) if key in run else "" for key in counters)])
    return markdown(["Case", "Contestant", "Time", *BUILDS, *counters], rows)


def ratios_in(text):
    """{build: speed-ups} of a table."""
    header, *rows = [[cell.strip() for cell in line.split("|")] for line in text.splitlines()] or [[]]
    return {build: [float(row[k].strip("*x")) for row in rows[1:] if row[k]]
            for k, build in enumerate(header) if build in BUILDS}


def summary(speed_ups, pages):
    rows = [[f"[{topic}](performance/{pages[topic]})", str(len(ratios[NATIVE])),
             *(f"{min(ratios[build]):.2f}x, {median(ratios[build]):.1f}x" if build in ratios else ""
               for build in BUILDS)] for topic, ratios in speed_ups.items()]
    return markdown(["Topic", "Races", *(f"{build}: least, median" for build in BUILDS)], rows)


def rewrite(page, fill):
    """Replaces each table of the page by `fill(topic, table)`."""
    text = BLOCK.sub(lambda block: block[1] + fill(block[2], block[3]) + block[4],
                     page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


def write_docs(builds):
    speed_ups, pages = {}, {}

    def fill(topic, text):
        if topic in builds[NATIVE]:
            fresh = table(builds, topic)
            if ratios_in(text) and not ratios_in(fresh):
                print(f"The table of {topic} stays, since no peer ran:\n{fresh}")
            else:
                text = fresh
        pages[topic] = page.name
        if ratios := ratios_in(text):
            speed_ups[topic] = ratios
        return text

    for page in sorted(DOCS.glob("performance/*.md")):
        rewrite(page, fill)
    for topic in builds[NATIVE].keys() - pages.keys():
        print(f"No page has a place for {topic}:\n{table(builds, topic)}")
    rewrite(DOCS / "performance.md", lambda *_: summary(speed_ups, pages))
    (DOCS / "performance.svg").write_text(chart(speed_ups, BUILDS), encoding="utf-8")


def race_filter(topics):
    """As a POSIX regular expression."""
    names = [re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", f"{topic}/{case}/")
             for topic, cases in topics.items() for case, runs in cases.items()
             if any(speed_up(runs, name) for name in runs)]
    return f"^({'|'.join(names)})" if names else ""


if __name__ == "__main__":
    if sys.argv[1:2] == ["--races"]:
        print(race_filter(read_runs(sys.argv[2:])[NATIVE]))
    else:
        write_docs(read_runs(sys.argv[1:]))
