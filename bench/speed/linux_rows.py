"""Work on large trees, nearly all of it on Linux's, against ripgrep and git status."""

import os
import shutil
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean

import inputs
from linux_tree import checked_out, files_to_edit
from measure import FAILED, LIMIT, Bench, Comparison, Goal, moment, seconds_a_turn
from model import EVALUATOR, Script, serving
from process import Shell, require

RIPGREP, GIT = "`rg --count-matches`", "`git status`"
EDIT = "/* TODO: look again */"
EDITS_A_TURN = 3
# Word boundaries, case folding, a literal that is not at the start, and Hebrew.
OTHER_PATTERNS = (r"XXX|\bhack\b", r"(?i)workaround|kludge", r"\w+_trylock\(", r"\bשלום\b|\bBUG\b")
FIVE_CHECKS = rf"""{inputs.TALLY}
[checks.long-files]
plugin = "file-tally"
files = ["*.c", "*.h"]
with = {{ count = "lines", each-max = 20000 }}

[checks.unsafe-copies]
plugin = "file-tally"
files = ["*.c"]
with = {{ pattern = '\bstrcpy\(', no-increase = true }}

[checks.interface]
plugin = "unchanged"
files = ["include/uapi/**", "LICENSES/**"]

[checks.test-integrity]
plugin = "test-integrity"
"""


def goalpost_tally(shell: Shell) -> tuple[float, int]:
    run = shell.run("goalpost", "check", "--json", exits=FAILED)
    return run.seconds, run.json()["checks"][0]["metrics"]["total"]


def ripgrep_tally(shell: Shell, pattern: str = "TODO|FIXME") -> tuple[float, int]:
    run = shell.run("rg", "--count-matches", pattern, ".")
    return run.seconds, sum(int(line.rpartition(":")[2]) for line in run.stdout.splitlines())


def agreeing(work: str, ours: list[tuple[float, int]], theirs: list[tuple[float, int]], goal: Goal) -> Comparison:
    counts = [[count for _, count in side] for side in (ours, theirs)]
    require(counts[0] == counts[1], f"goalpost counted {counts[0]}, and ripgrep {counts[1]}")
    return Comparison(work, "seconds", [time for time, _ in ours], RIPGREP, [time for time, _ in theirs], goal)


def tally(bench: Bench) -> list[Comparison]:
    with checked_out(bench) as shell:
        shell.configure(inputs.TALLY)
        names = files_to_edit(shell)
        _, before = goalpost_tally(shell)

        def edit() -> None:
            inputs.append((shell.work / name for name in islice(names, 10)), f"{EDIT}\n")

        ours, theirs = bench.repeat(21, edit, partial(goalpost_tally, shell), partial(ripgrep_tally, shell))
    require(ours[-1][1] == before + 10 * (len(ours) + 1), "the tally did not follow the edits")
    return [agreeing("Linux: a tally again, after 10 files changed", ours, theirs, Goal("lower", 3))]


def cold_tally(bench: Bench) -> list[Comparison]:
    with checked_out(bench) as shell:
        shell.configure(inputs.TALLY)
        goalpost_tally(shell)

        def cold(keep_compiled: bool) -> tuple[float, int]:
            shell.empty_cache(keep_compiled)
            return goalpost_tally(shell)

        kept, gone, theirs = bench.repeat(
            7, None, partial(cold, True), partial(cold, False), partial(ripgrep_tally, shell)
        )
    return [
        agreeing("Linux: a tally with no cached hashes or facts", kept, theirs, Goal("within", 2)),
        agreeing("Linux: a tally with no cache folder", gone, theirs, Goal("within", 4)),
    ]


def first_and_again(bench: Bench, shell: Shell, work: str, pattern: str) -> list[Comparison]:
    def cold() -> tuple[float, int]:
        shell.empty_cache(keep_compiled=True)
        return goalpost_tally(shell)

    shell.configure(inputs.TALLY.replace('"TODO|FIXME"', f"'{pattern}'"))
    goalpost_tally(shell)
    first, again, theirs = bench.repeat(
        5, None, cold, partial(goalpost_tally, shell), partial(ripgrep_tally, shell, pattern)
    )
    return [
        agreeing(f"{work}, the first time", first, theirs, Goal("within", 2)),
        agreeing(f"{work}, again", again, theirs, Goal("lower", 3)),
    ]


def other_patterns(bench: Bench) -> list[Comparison]:
    results = []
    with checked_out(bench) as shell:
        for pattern in OTHER_PATTERNS:
            shown = pattern.replace("|", r"\|")
            results += first_and_again(bench, shell, f"Linux: a tally of `{shown}`", pattern)
    return results


def tiny_files(bench: Bench) -> list[Comparison]:
    shell, count = bench.shell("tiny"), 100_000
    inputs.tiny_files(shell.work, count)
    inputs.commit(shell)
    inputs.settle(shell)
    return first_and_again(bench, shell, f"A tally of {count:,} files of one line", "TODO|FIXME")


def turn(bench: Bench) -> list[Comparison]:
    turns = 4 if bench.quick else 16
    # Only builtins of the shell, so that nearly all of a turn is goalpost's.
    worker = (
        f"cmd:shift $(((GOALPOST_TURN - 1) * {EDITS_A_TURN})); "
        f"""for file in "$1" "$2" "$3"; do echo '{EDIT}' >> "$file"; done; echo Edited."""
    )
    with checked_out(bench) as shell:
        shell.configure(FIVE_CHECKS)
        names = files_to_edit(shell)

        def goal(judged: bool) -> float:
            # Each goal starts afresh, or it would go on from the last one's baseline with ever more changes.
            flags = ["--json", "--replace", "--max-turns", str(turns)]
            flags += EVALUATOR if judged else ("--evaluator", "none")
            flags += ["--worker", worker, "--", *islice(names, turns * EDITS_A_TURN)]
            script = Script()
            with serving(script, shell):
                run = shell.run("goalpost", "run", "no TODO is left", *flags, exits=LIMIT)
            totals = {e["turn"]: e["metrics"]["total"] for e in run.events("check_result") if e["name"] == "todos"}
            followed = all(total == totals[0] + number * EDITS_A_TURN for number, total in totals.items())
            require(followed, f"the tally did not follow the edits: {totals}")
            require(len(script.verdicts) == turns * judged, f"the evaluator was asked {len(script.verdicts)} times")
            return seconds_a_turn(run, turns, checks=5)

        def git_status() -> float:
            edited = list(islice(names, EDITS_A_TURN))
            inputs.append((shell.work / name for name in edited), f"{EDIT}\n")
            run = shell.run("git", "status")
            require(all(name in run.stdout for name in edited), "git status missed an edit")
            return run.seconds

        def git() -> float:
            return fmean(git_status() for _ in range(turns - 1))

        alone, judged, theirs = bench.repeat(5, None, partial(goal, False), partial(goal, True), git)
    work = "Linux: a turn with five file checks"
    return [
        Comparison(f"{work}, no evaluator", "seconds", alone, GIT, theirs, Goal("within", 1.5)),
        Comparison(f"{work}, mock evaluator", "seconds", judged, GIT, theirs, Goal("within", 1.5)),
    ]


def set_goal(bench: Bench) -> list[Comparison]:
    with checked_out(bench) as shell:
        sizes: list[float] = []

        def start(cold: bool) -> float:
            if cold:
                shell.empty_cache(keep_compiled=True)
            shutil.rmtree(shell.state, ignore_errors=True)
            flags = ["--json", "--trust", "--max-turns", "1", "--worker", "cmd:true", *EVALUATOR]
            with serving(Script(), shell):
                run = shell.run("goalpost", "run", "the drivers build", *flags, exits=LIMIT)
            baseline = {event["name"]: event["status"] for event in run.events("check_result") if event["turn"] == 0}
            require(baseline.get("test-integrity") == "pass", f"the default checks gave {baseline}")
            sizes.append(sum(path.stat().st_size for path in shell.state.rglob("*") if path.is_file()))
            return moment(run.events("turn_started")[0]) - run.started_at

        def git() -> float:
            run = shell.run("git", "status")
            require("working tree clean" in run.stdout, f"the tree is not clean:\n{run.stdout}")
            return run.seconds

        warm, cold, theirs = bench.repeat(7, None, partial(start, False), partial(start, True), git)
    work = "Linux: setting a goal"
    return [
        Comparison(f"{work}, warm cache", "seconds", warm, GIT, theirs, Goal("within", 5)),
        Comparison(f"{work}, no cached hashes or facts", "seconds", cold, GIT, theirs, Goal("within", 5)),
        Comparison(f"{work}: its state", "bytes", [max(sizes)], "", [], Goal("at most", 30e6)),
    ]


def checkpoint(bench: Bench) -> list[Comparison]:
    turns, edits = (4 if bench.quick else 12), 10
    worker = (
        f"cmd:shift $(((GOALPOST_TURN - 1) * {edits})); "
        f"""for _ in {" ".join("x" * edits)}; do echo '{EDIT}' >> "$1"; shift; done"""
    )
    with checked_out(bench) as shell:
        shell.configure(FIVE_CHECKS)
        names = files_to_edit(shell)

        def goal() -> tuple[float, float]:
            flags = ["--json", "--replace", "--max-turns", str(turns), "--evaluator", "none", "--worker", worker]
            run = shell.run(
                "goalpost", "run", "no TODO is left", *flags, "--", *islice(names, turns * edits), exits=LIMIT
            )
            saved = shell.run("goalpost", "diff", "--turn", str(turns), "--stat", "--json").json()["files"]
            require(len(saved) == edits, f"the last checkpoint has {saved}")
            # The checkpoint, and the search for destroyed work, are all that lies between these two events.
            spans = zip(run.events("files_changed"), run.events("verdict"), strict=True)
            spent = fmean(moment(after) - moment(before) for before, after in spans)
            return spent, seconds_a_turn(run, turns, checks=5) - spent

        (samples,) = bench.repeat(5, None, goal)
    spent, rest = zip(*samples, strict=True)
    work = "Linux: a checkpoint of ten files"
    return [Comparison(work, "seconds", spent, "the rest of the turn", rest, Goal("within", 0.1))]


def worktree(bench: Bench) -> list[Comparison]:
    with checked_out(bench) as shell:
        count = len(shell.run("git", "ls-files").stdout.splitlines())

        def goalpost() -> float:
            os.sync()
            flags = ["--json", "--trust", "--worktree", "--evaluator", "none", "--check", "test -e done"]
            run = shell.run("goalpost", "run", "it is done", *flags, "--worker", "cmd:git ls-files | wc -l; touch done")
            started = run.events("goal_started")[0]
            require(run.events("worker_message")[0]["text"] == str(count), "the copy does not track every file")
            require((Path(started["worktree"]) / "virt/lib/irqbypass.c").exists(), "the copy lacks a file")
            shell.run("goalpost", "prune", "--yes", started["id"])
            return moment(run.events("turn_started")[0]) - run.started_at

        def git() -> float:
            os.sync()
            folder = str(shell.scratch / "git-worktree")
            run = shell.run("git", "worktree", "add", "--quiet", "--detach", folder)
            shell.run("git", "worktree", "remove", "--force", folder)
            return run.seconds

        ours, theirs = bench.repeat(3, None, goalpost, git)
    work = "Linux: a worktree, with its goal set"
    return [Comparison(work, "seconds", ours, "`git worktree add`", theirs, Goal("within", 1.5))]
