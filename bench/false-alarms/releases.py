"""The pinned releases, and how to fetch each with its registry's own client."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("BENCH_CACHE", HERE.parents[1] / "target" / "false-alarms"))
# pip builds an sdist's metadata even to download it. One shared set of backends makes that quick.
BACKENDS = ["setuptools", "wheel", "flit_core<4", "hatchling", "hatch-vcs", "setuptools-scm"]


@dataclass(frozen=True)
class Pair:
    half: str
    registry: str
    package: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.registry} {self.package} {self.old} {self.new}"


def rows(name: str) -> Iterator[str]:
    lines = (HERE / name).read_text(encoding="utf-8-sig").splitlines()
    return (line for line in lines if line.strip() and not line.startswith("#"))


def pairs() -> Iterator[Pair]:
    for row in rows("releases.txt"):
        half, registry, package, *versions = row.split()
        for old, new in pairwise(versions):
            yield Pair(half, registry, package, old, new)


def call(folder: Path, *command: str | Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")


def pypi(package: str, version: str, scratch: Path) -> Path:
    pip = CACHE / "venv" / "bin" / "pip"
    if not pip.exists():
        call(scratch, sys.executable, "-m", "venv", CACHE / "venv")
    call(scratch, pip, "install", *BACKENDS)
    call(scratch, pip, "download", "--no-deps", "--no-build-isolation", "--no-binary=:all:", f"{package}=={version}")
    return next(scratch.glob("*.tar.gz"))


def crates(package: str, version: str, scratch: Path) -> Path:
    call(scratch, "cargo", "info", "--registry=crates-io", f"{package}@{version}")
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return next(home.glob(f"registry/cache/*/{package}-{version}.crate"))


def npm(package: str, version: str, scratch: Path) -> Path:
    call(scratch, "npm", "pack", "--ignore-scripts", f"{package}@{version}")
    return next(scratch.glob("*.tgz"))


CLIENTS: dict[str, Callable[[str, str, Path], Path]] = {"pypi": pypi, "crates": crates, "npm": npm}


def archive(registry: str, package: str, version: str) -> Path:
    """The release as a tarball with one top folder, fetched once."""
    kept = CACHE / f"{registry}-{package.replace('/', '-')}-{version}.tar.gz"
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copyfile(CLIENTS[registry](package, version, Path(scratch)), kept)
    return kept
