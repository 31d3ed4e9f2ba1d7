"""The changelog mentions every pull request that was merged since the last release."""

import re
from dataclasses import dataclass

from goalpost import Finding, Inputs, NoAnswer, Output, Report, Revision, Status, check

# The release is looked for before HEAD, so that a tagged commit is checked for its own changes.
# With no release, all of history counts.
GIT_LOG = """\
shallow=$(git rev-parse --is-shallow-repository) || exit
if [ "$shallow" = true ]; then
  echo 'the clone is shallow: run `git fetch --unshallow --tags`' >&2; exit 1
fi
release=$(git describe --tags --abbrev=0 --match 'v[0-9]*' --match '[0-9]*.*' HEAD^ 2>/dev/null)
git log --no-show-signature --format='subject: %s%n%w(0,2,2)%b' "${release:+$release..}HEAD" --"""

# A merge commit has the title in its body, and a squash merge has it in its subject.
MERGE = re.compile(r"Merge pull request #(?P<number>\d+) .*\s*(?P<title>.*)")
SQUASH = re.compile(r"(?P<title>.*) \(#(?P<number>\d+)\)$", re.MULTILINE)
# This does not match `other/project#12`, which refers to another repository.
MENTION = re.compile(r"(?:(?<![\w&])#|/pull/)(\d+)\b")


@dataclass
class Options:
    path: str = "CHANGELOG.md"
    """The changelog. The check's `files` must grant it."""
    exempt: tuple[re.Pattern[str], ...] = (re.compile(r"^(build|chore|ci|docs|test)(\(.*\))?:"), re.compile("^Bump "))
    """A pull request needs no entry when one of these matches in its title."""


def pull_requests(log: Output) -> dict[str, str]:
    """Maps the number of each merged pull request to its title."""
    before, *commits = re.split(r"(?m)^subject: ", log.stdout.text())
    if before.strip():
        raise NoAnswer("the log is in another format: run `git log --format='subject: %s%n%w(0,2,2)%b'`")
    merged = (MERGE.match(commit) or SQUASH.match(commit) for commit in commits)
    return {match["number"]: match["title"] for match in merged if match}


@check(files=["CHANGE*", "HISTORY*", "NEWS*"], run=GIT_LOG, needs_run=True)
def changelog(options: Options, inputs: Inputs) -> Report:
    merged: dict[str, str] = {}
    # A pull request in the baseline's log still needs an entry, even if a new tag takes it out of the log.
    for log in inputs.outputs(Revision.BASELINE) or []:
        if log.exit_code == 0:
            merged |= pull_requests(log)
    for log in inputs.commands():
        if log.exit_code != 0:
            raise NoAnswer(f"{log.label} exited with {log.exit_code}: {log.stderr.tail()}")
        merged |= pull_requests(log)

    entries = inputs.text(options.path)
    if entries is None:
        return Report(Status.FAIL, f"{options.path} does not exist")
    mentioned = set(MENTION.findall(entries))
    missing = (
        Finding(f"no entry for #{number}: {title}", options.path)
        for number, title in merged.items()
        if number not in mentioned and not any(pattern.search(title) for pattern in options.exempt)
    )
    return Report.expect_none("pull requests without an entry", missing)
