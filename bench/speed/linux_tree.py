"""The Linux sources as a repository of one commit, kept between runs."""

import fcntl
import random
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import inputs
from measure import Bench
from process import Shell, require


def version(tools: Path) -> str:
    return (tools / "speed/linux-source/version").read_text().strip()


def unpack(shell: Shell) -> None:
    print("Preparing the Linux tree, which takes minutes the first time.", file=sys.stderr)
    shutil.rmtree(shell.work)
    shell.work.mkdir()
    archive = shell.programs.tools / "speed/linux-source/usr/src/linux-source-6.1.tar.xz"
    shell.run("tar", "--extract", "--no-same-owner", "--strip-components=1", f"--file={archive}")
    # Debian ends the file with rules that ignore everything but its packaging.
    ignore = shell.work / ".gitignore"
    upstream, found, _ = ignore.read_text().partition("\n/*\n")
    require(found, "Debian's rules at the end of .gitignore have changed")
    ignore.write_text(f"{upstream}\n")
    inputs.commit(shell)


def restore(shell: Shell) -> None:
    shell.run("git", "reset", "-q", "--hard")
    shell.run("git", "clean", "-qfdx")


@contextmanager
def checked_out(bench: Bench) -> Iterator[Shell]:
    """A shell in the clean tree, which no other run of the benchmark edits meanwhile."""
    folder = bench.programs.tools / "speed"
    shell, stamp = bench.shell("linux", folder / "linux"), folder / "linux.prepared"
    with stamp.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        wanted = version(bench.programs.tools)
        if stamp.read_text() != wanted or not (shell.work / ".git").exists():
            stamp.write_text("")
            unpack(shell)
            stamp.write_text(wanted)
        # A run that was killed has left its edits.
        restore(shell)
        inputs.settle(shell)
        try:
            yield shell
        finally:
            restore(shell)


def files_to_edit(shell: Shell) -> Iterator[str]:
    """C files from all over the tree, each once, and in the same order in every run."""
    names = shell.run("git", "ls-files", "*.c").stdout.splitlines()
    names = [name for name in names if not (shell.work / name).is_symlink()]
    random.Random(0).shuffle(names)
    return iter(names)
