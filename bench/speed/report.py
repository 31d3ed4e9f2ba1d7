"""Prints results as Markdown, and describes the machine and the peers."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

import linux_tree
from growth import Growth
from measure import Comparison
from process import Shell


def figure(samples: Sequence[float], unit: str) -> str:
    value = median(samples)
    if unit == "bytes":
        return f"{value / 1e6:.{2 if value < 1e6 else 1}f} MB"
    return f"{value:.2f} s" if value >= 1 else f"{value * 1e3:.{1 if value < 0.1 else 0}f} ms"


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def comparison_cells(result: Comparison) -> list[str]:
    bound, peer, ratio = result.goal.bound, "", ""
    if result.goal.kind == "at most":
        goal = f"at most {figure([bound], result.unit)}"
    else:
        peer = f"{result.peer_name}: {figure(result.peer, result.unit)}"
        share = median(result.goalpost) / median(result.peer)
        if result.goal.kind == "lower":
            ratio = f"{1 / share:.2f}x lower" if share <= 1 else f"{share:.2f}x higher"
            goal = f"{bound:g}x lower"
        else:
            ratio, goal = f"{share:.{3 if share < 0.1 else 2}f}x its time", f"at most {bound:g}x"
    return [result.work, figure(result.goalpost, result.unit), peer, ratio, goal, "met" if result.met else "missed"]


def comparisons(results: list[Comparison]) -> str:
    return table(["Work", "goalpost", "Peer", "Ratio", "Goal", "Result"], map(comparison_cells, results))


def growth_cells(result: Growth) -> list[str]:
    cells = [f"{result.sizes[0]:,} and {result.sizes[1]:,} {result.what}", result.command]
    for (usual, large), unit in ((result.seconds, "seconds"), (result.peak_bytes, "bytes")):
        cells += [figure(usual, unit), figure(large, unit), f"{median(large) / median(usual):.1f}x"]
    return cells


def growths(results: list[Growth]) -> str:
    heads = ["Sizes", "Command", "Time", "At ten times", "Ratio", "Peak memory", "At ten times", "Ratio"]
    return table(heads, map(growth_cells, results))


def setting(shell: Shell) -> dict[str, str]:
    def version(*command: str) -> str:
        said = shell.run(*command).stdout
        number = re.search(r"\d+(\.\d+)+", said)
        return number[0] if number else said.strip()

    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return {
        "Hardware": f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, {platform.system()} {platform.release()}",
        "goalpost": version("goalpost", "--version"),
        "Claude Code": version("claude", "--version"),
        "ripgrep": version("rg", "--version"),
        "git": version("git", "--version"),
        "prek": version("prek", "--version"),
        "junitparser": version("python3", "-c", "import importlib.metadata as m; print(m.version('junitparser'))"),
        "Python": version("python3", "--version"),
        "Linux tree": f"Debian's linux-source-6.1, {linux_tree.version(shell.programs.tools)}",
    }
