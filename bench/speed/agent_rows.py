"""Fifty turns of a goal, against Claude Code's own /goal."""

import json
from dataclasses import dataclass
from functools import partial

import inputs
from measure import Bench, Comparison, Goal
from model import EVALUATOR, Script, serving
from process import Shell, require

TURNS = 50
OUTPUT = "".join(f"line {n:03} of what the step printed, as is\n" for n in range(250))[:7999] + "."
CONDITION = f"the file steps has {TURNS} lines"
STEP = "echo {turn} >> steps; cat output.txt"
BUILTIN = ("--worker", "builtin:anthropic:mock-worker", "--auto")
PEER = "Claude Code `/goal`"
ALLOW_SHELL = ("--allowedTools", "Bash")
# The first takes no time, and so shows the overhead. The second is a small suite on a real runner.
SUITES = {
    "make test": {"Makefile": "test:\n\t@test -f steps\n"},
    "python3 -m pytest": {
        "test_sums.py": "".join(f"def test_sum_{n}():\n    assert {n} + 1 == {n + 1}\n\n\n" for n in range(100)),
        ".gitignore": "__pycache__\n",
    },
}
RUN = ("goalpost", "run", CONDITION, "--check", f'test "$(wc -l < steps)" -eq {TURNS}', *EVALUATOR)


@dataclass(frozen=True)
class Played:
    a_turn: float
    first_request: float
    evaluator_bytes: int
    peak_bytes: int


def play(shell: Shell, command: tuple[str, ...], step: str, memory: bool = False) -> Played:
    steps = shell.work / "steps"
    steps.write_text("")
    script = Script(TURNS, step)
    with serving(script, shell):
        run = shell.run(*command, memory=memory)
    counts = (len(script.work), len(script.verdicts))
    require(counts == (2 * TURNS, TURNS), f"{command[0]} made {counts} requests as worker and as evaluator")
    require(steps.read_text().split() == [str(n + 1) for n in range(TURNS)], f"{command[0]} left out a shell call")
    for turn, request in enumerate(script.work[1::2], 1):
        contents = [message["content"] for message in json.loads(request.body)["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        results = [block["content"] for block in blocks if block.get("tool_use_id") == f"toolu_{turn}"]
        require(json.dumps(OUTPUT)[1:-1] in json.dumps(results), f"{command[0]} lost the output of turn {turn}")
    if command[0] == "goalpost":
        checks = shell.run("goalpost", "status", "--json").json()["checks"]
        expected = 1 if (shell.work / "goalpost.toml").exists() else 3
        require([check["status"] for check in checks] == ["pass"] * expected, f"the checks gave {checks}")
    first = script.work[0].arrived
    return Played(
        a_turn=(script.verdicts[-1].arrived - first) / TURNS,
        first_request=first - run.started,
        evaluator_bytes=sum(len(request.body) for request in script.verdicts),
        peak_bytes=run.peak_bytes,
    )


def sides(bench: Bench, *worker: str, tests: str = "") -> list[partial[Played]]:
    """With `tests`, goalpost's default checks find that command, and under `/goal` the worker runs it each turn."""
    players = []
    for command in ((*RUN, *worker), ("claude", "-p", f"/goal {CONDITION}", *ALLOW_SHELL)):
        shell = bench.shell(command[0] + tests.replace(" ", "-"))
        inputs.sources(shell.work, inputs.SMALL)
        (shell.work / "output.txt").write_text(OUTPUT)
        (shell.work / "steps").write_text("")
        if tests:
            for name, text in SUITES[tests].items():
                (shell.work / name).write_text(text)
        else:
            # With no file at all, the default checks would run beside the one that is given.
            (shell.work / "goalpost.toml").write_text("")
        inputs.commit(shell)
        inputs.settle(shell)
        step = f"{tests} && {STEP}" if tests and command[0] == "claude" else STEP
        players.append(partial(play, shell, command, step))
    return players


def builtin(bench: Bench) -> list[Comparison]:
    players = sides(bench, *BUILTIN)
    timed = bench.repeat(7, None, *players)
    watched = bench.repeat(3, None, *(partial(player, memory=True) for player in players))
    a_turn = [[run.a_turn for run in side] for side in timed]
    first = [[run.first_request for run in side] for side in timed]
    peak = [[run.peak_bytes for run in side] for side in watched]
    sent = [[run.evaluator_bytes for run in side] for side in timed]
    work = f"{TURNS} turns, `builtin` worker"
    return [
        Comparison(f"{work}: a turn", "seconds", a_turn[0], PEER, a_turn[1], Goal("lower", 2)),
        Comparison(f"{work}: to the first request", "seconds", first[0], PEER, first[1], Goal("lower", 3)),
        Comparison(f"{work}: peak memory", "bytes", peak[0], PEER, peak[1], Goal("lower", 3)),
        Comparison(f"{work}: sent to the evaluator", "bytes", sent[0], PEER, sent[1], Goal("lower", 10)),
    ]


def default_checks(bench: Bench) -> list[Comparison]:
    results = []
    for tests in SUITES:
        timed = bench.repeat(2, None, *sides(bench, *BUILTIN, "--trust", tests=tests))
        ours, theirs = ([run.a_turn for run in side] for side in timed)
        work = f"{TURNS} turns, `builtin` worker, default checks with `{tests}`: a turn"
        results.append(Comparison(work, "seconds", ours, PEER, theirs, Goal("lower", 3)))
    return results


def claude(bench: Bench) -> list[Comparison]:
    timed = bench.repeat(7, None, *sides(bench, "--worker", "claude", "--", *ALLOW_SHELL))
    ours, theirs = ([run.a_turn for run in side] for side in timed)
    return [Comparison(f"{TURNS} turns, `claude` worker: a turn", "seconds", ours, PEER, theirs, Goal("within", 1))]
