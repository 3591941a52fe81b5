"""The tables. Rows are printed as their results come."""

from __future__ import annotations

import os
from collections.abc import Sequence
from math import isfinite

from .job import FIRST_BAKES, Result, parse_spec
from .runner import Runner


def comparison(runner: Runner, specs: Sequence[str], engines: Sequence[str]) -> None:
    print("Each cell: time, error, and the process's peak memory. An error in bold misses the target.\n")
    _heading("Scene", "Target", *engines)
    met: dict[str, list[bool]] = {engine: [] for engine in engines}
    staged = {}
    for spec in specs:
        case, results = parse_spec(spec)(), {engine: runner.run(engine, spec) for engine in engines}
        _row(spec, f"{case.target:g} {case.unit}", *(_cell(result, case.target) for result in results.values()))
        for engine, result in results.items():
            if "error" in result:
                met[engine].append(result["error"] <= case.target)
        if results.get("cairn", {}).get("stages"):
            staged[spec] = results["cairn"]
    _row("Targets met", "", *(f"{sum(met[engine])} of {len(met[engine])}" for engine in engines))
    print()
    if staged:
        _stages(staged)


def _stages(results: dict[str, Result]) -> None:
    names = list(dict.fromkeys(name for result in results.values() for name in result["stages"]))
    _heading("Cairn's seconds", *names, "other")
    for spec, result in results.items():
        seconds = [result["stages"].get(name, 0.0) for name in names]
        _row(spec, *(f"{part:.2f}" for part in (*seconds, max(0, result["seconds"] - sum(seconds)))))
    print()


def threads(runner: Runner, count: int) -> None:
    """Up to the number of cores, and then with four times too many."""
    cores, spec = os.cpu_count() or 1, f"crates:count={count}"
    counts = sorted({*(2**power for power in range(cores.bit_length())), cores, 4 * cores})
    _heading(f"Threads on {spec}", "Time", "Speed against one", "Hash of the motion")
    serial = None
    for number in counts:
        if not _is_skipped(number, result := runner.run("cairn", spec, number)):
            serial = serial or result["seconds"]
            _row(number, _time(result["seconds"]), f"{serial / result['seconds']:.2f}", result["hash"])
    print()


def size(runner: Runner, count: int) -> None:
    _heading("Crates", "Time", "Time against the first", "Overlap, mm", "Peak memory without the output")
    first = None
    for number in (count, 3 * count, 10 * count):
        if not _is_skipped(number, result := runner.run("cairn", f"crates:count={number}")):
            first = first or result["seconds"]
            ratio = f"{result['seconds'] / first:.1f}"
            _row(number, _time(result["seconds"]), ratio, _figure(result["error"]), f"{result['megabytes']:.0f} MB")
    print()


def startup(runner: Runner, count: int) -> None:
    spec = "crates:count=15"  # and a bin of five
    _heading("A bake of 20 bodies in Blender", "Time")
    runner.run("cairn", spec)  # fills the usual compile cache
    if not _is_skipped("The first in a new process", result := runner.run(FIRST_BAKES, spec)):
        _row("The second in a process", _time(result["again"]))
        _row("The first in a new process", _time(result["seconds"]))
    if not _is_skipped("The first with an empty compile cache", result := runner.run(FIRST_BAKES, spec, cold=True)):
        _row("The first with an empty compile cache", _time(result["seconds"]))
    print()


def _is_skipped(label: object, result: Result) -> bool:
    """If so, prints the row that says why."""
    if "skipped" in result:
        _row(label, result["skipped"])
    return "skipped" in result


def _cell(result: Result, target: float) -> str:
    if "skipped" in result:
        return result["skipped"]
    error = _figure(result["error"]) if result["error"] <= target else f"**{_figure(result['error'])}**"
    return f"{_time(result['seconds'])}, {error}, {result['megabytes']:.0f} MB"


def _figure(value: float) -> str:
    return (f"{value:.0f}" if value >= 100 else f"{value:.3g}") if isfinite(value) else "fails"


def _time(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 10 else 1}f} s"


def _heading(*titles: str) -> None:
    _row(*titles)
    _row(*("---" for _ in titles))


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
