"""Measures goalpost and its peers side by side. It exits 1 if any work was not really done, but not for a missed goal."""

import argparse
import json
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import asdict
from pathlib import Path

import agent_rows
import growth
import linux_rows
import project_rows
import report
import small_rows
from measure import Bench, Comparison
from process import Invalid, Programs

ROWS = {
    "builtin": agent_rows.builtin,
    "default-checks": agent_rows.default_checks,
    "claude": agent_rows.claude,
    "tally": linux_rows.tally,
    "cold-tally": linux_rows.cold_tally,
    "other-patterns": linux_rows.other_patterns,
    "tiny-files": linux_rows.tiny_files,
    "turn": linux_rows.turn,
    "set": linux_rows.set_goal,
    "checkpoint": linux_rows.checkpoint,
    "worktree": linux_rows.worktree,
    "patterns": small_rows.patterns,
    "junit": small_rows.junit,
    "first-check": small_rows.first_check,
    "large-test-file": small_rows.large_test_file,
    "real-change": project_rows.real_change,
    "real-suite": project_rows.real_suite,
    "idle": small_rows.idle,
}
GROWTH = {f"growth-{name}": dimension for name, dimension in growth.DIMENSIONS.items()}


@contextmanager
def scratch_bench(programs: Programs, quick: bool) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="goalpost-speed-") as scratch, chdir(scratch):
        yield Bench(programs, Path(scratch).resolve(), quick)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/speed/run", description=__doc__)
    rows = f"by default {', '.join(ROWS)}; or growth, which is {', '.join(GROWTH)}"
    parser.add_argument("rows", nargs="*", metavar="ROW", help=rows)
    parser.add_argument("--quick", action="store_true", help="use few repetitions")
    parser.add_argument("--json", action="store_true", help="print the raw samples")
    parser.add_argument("--goalpost", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--tools", required=True, type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    names = [name for row in arguments.rows or ROWS for name in (GROWTH if row == "growth" else [row])]
    if unknown := [name for name in names if name not in ROWS and name not in GROWTH]:
        parser.error(f"there is no row {unknown[0]}: the rows are {rows}")
    binary = shutil.which(arguments.goalpost)
    if not binary:
        parser.error(f"GOALPOST names {arguments.goalpost}, which is no program")
    programs = Programs(Path(binary).resolve(), arguments.tools.resolve())

    # Unwinding stops the running command, restores the Linux tree and removes the scratch folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    comparisons: list[Comparison] = []
    growths: list[growth.Growth] = []
    invalid = []
    for name in names:
        started = time.monotonic()
        try:
            with scratch_bench(programs, arguments.quick) as bench:
                if name in ROWS:
                    comparisons += ROWS[name](bench)
                else:
                    growths += growth.measure(bench, GROWTH[name])
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
        except Invalid as problem:
            print(f"{name} is INVALID: {problem}", file=sys.stderr)
            invalid.append(name)

    with scratch_bench(programs, arguments.quick) as bench:
        setting = report.setting(bench.shell("versions"))
    if arguments.json:
        results = {
            "comparisons": [asdict(result) | {"met": result.met} for result in comparisons],
            "growth": [asdict(result) for result in growths],
        }
        print(json.dumps({**results, "invalid": invalid, "quick": arguments.quick, "setting": setting}))
    else:
        if comparisons:
            print(report.comparisons(comparisons), end="\n\n")
        if growths:
            print(report.growths(growths), end="\n\n")
        print("\n".join(f"- {name}: {value}" for name, value in setting.items()))
        if invalid:
            print(f"\nINVALID, and left out: {', '.join(invalid)}")
    return 1 if invalid else 0


if __name__ == "__main__":
    sys.exit(main())
