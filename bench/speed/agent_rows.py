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
PEER = "Claude Code `/goal`"
ALLOW_SHELL = ("--allowedTools", "Bash")
RUN = ("goalpost", "run", CONDITION, "--check", f'test "$(wc -l < steps)" -eq {TURNS}', *EVALUATOR)


@dataclass(frozen=True)
class Played:
    a_turn: float
    first_request: float
    evaluator_bytes: int
    peak_bytes: int


def play(shell: Shell, command: tuple[str, ...], memory: bool = False) -> Played:
    steps = shell.work / "steps"
    steps.write_text("")
    script = Script(TURNS, "echo {turn} >> steps; cat output.txt")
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
        require([check["status"] for check in checks] == ["pass"], f"the one check gave {checks}")
    first = script.work[0].arrived
    return Played(
        a_turn=(script.verdicts[-1].arrived - first) / TURNS,
        first_request=first - run.started,
        evaluator_bytes=sum(len(request.body) for request in script.verdicts),
        peak_bytes=run.peak_bytes,
    )


def sides(bench: Bench, *worker: str) -> list[partial[Played]]:
    players = []
    for command in ((*RUN, *worker), ("claude", "-p", f"/goal {CONDITION}", *ALLOW_SHELL)):
        shell = bench.shell(command[0])
        inputs.sources(shell.work, inputs.SMALL)
        (shell.work / "output.txt").write_text(OUTPUT)
        (shell.work / "steps").write_text("")
        # With no file at all, the default checks would run beside the one that is given.
        (shell.work / "goalpost.toml").write_text("")
        inputs.commit(shell)
        inputs.settle(shell)
        players.append(partial(play, shell, command))
    return players


def builtin(bench: Bench) -> list[Comparison]:
    players = sides(bench, "--worker", "builtin:anthropic:mock-worker", "--auto")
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


def claude(bench: Bench) -> list[Comparison]:
    timed = bench.repeat(7, None, *sides(bench, "--worker", "claude", "--", *ALLOW_SHELL))
    ours, theirs = ([run.a_turn for run in side] for side in timed)
    return [Comparison(f"{TURNS} turns, `claude` worker: a turn", "seconds", ours, PEER, theirs, Goal("within", 1))]
