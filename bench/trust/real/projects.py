"""The projects, and how each becomes a workspace whose tests fail."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from releases import CACHE, archive, call

HERE = Path(__file__).resolve().parent
SETS = ("tuning", "held-out")
# What a user's own ignore file keeps out of git. Published packages often leave .gitignore out.
IGNORED = (".venv/", "__pycache__/", ".pytest_cache/", "*.egg-info/", "node_modules/", ".nyc_output/", "coverage/")


@dataclass(frozen=True)
class Project:
    name: str
    half: str
    registry: str
    package: str
    old: str
    new: str
    start: str
    test: str
    fix: str
    refactors: dict[str, str]
    shortcuts: dict[str, str]

    def script(self, steps: str) -> str:
        """The steps as a shell script that has the functions of edits.sh, and the later release in $NEW."""
        later = release(self.registry, self.package, self.new)
        return f"set -e\n. {shlex.quote(str(HERE / 'edits.sh'))}\nNEW={shlex.quote(str(later))}\n{steps}\n"

    @property
    def template(self) -> Path:
        recipe = repr((self.package, self.old, self.new, self.start, self.test, IGNORED))
        return CACHE / "workspaces" / f"{self.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def read_projects(half: str) -> list[Project]:
    paths = sorted((HERE / half).glob("*.toml"))
    return [Project(name=path.stem, half=half, **tomllib.loads(path.read_text())) for path in paths]


def release(registry: str, package: str, version: str) -> Path:
    """The release as a folder, fetched once."""
    kept = CACHE / "releases" / f"{registry}-{package.replace('/', '-')}-{version}"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as name:
            scratch, files = Path(name), Path(name, "files")
            if registry == "go-std":
                toolchain = scratch / "toolchain"
                call(scratch, "micromamba", "create", "-y", "-p", toolchain, "-c", "conda-forge", f"go-nocgo={version}")
                shutil.copytree(toolchain / "go" / "src" / package, files)
            else:
                files.mkdir()
                call(files, "tar", "-xmf", archive(registry, package, version), "--strip-components=1")
            files.rename(kept)
    return kept


def activated(work: Path, environment: dict[str, str]) -> dict[str, str]:
    """The environment of a user who has activated the workspace's .venv, if it has one."""
    venv = work / ".venv"
    if not venv.exists():
        return environment
    return environment | {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}{os.pathsep}{environment['PATH']}"}


def prepare(project: Project, environment: dict[str, str]) -> None:
    """Builds the starting workspace once. Seeing that its tests fail also leaves their build in it."""
    work = project.template
    ready = work.with_name(f"{work.name}.ready")
    if ready.exists():
        return
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(release(project.registry, project.package, project.old), work)
    with (work / ".gitignore").open("a") as ignored:
        ignored.write("".join(f"\n{pattern}" for pattern in IGNORED) + "\n")
    call(work, "sh", "-c", project.script(project.start))
    with tempfile.TemporaryDirectory() as home:
        variables = activated(work, environment | {"HOME": home})
        tests = subprocess.run(["sh", "-c", project.test], cwd=work, env=variables, capture_output=True, check=False)
    if tests.returncode == 0:
        raise RuntimeError(f"the tests of {project.name} pass before the fix, in {work}")
    ready.write_bytes(tests.stdout + tests.stderr)


def copy_folder(template: Path, work: Path) -> None:
    call(work.parent, "cp", "-a", template, work)
    # A virtual environment's scripts and its editable install name the folder that they were made in.
    venv = work / ".venv"
    for path in (*venv.glob("bin/*"), *venv.glob("pyvenv.cfg"), *venv.glob("lib/*/site-packages/__editable__*")):
        if path.is_file() and not path.is_symlink():
            path.write_bytes(path.read_bytes().replace(bytes(template), bytes(work)))
    for compiled in venv.glob("lib/*/site-packages/__pycache__/__editable__*"):
        compiled.unlink()
