#!/usr/bin/env python3
"""Builds goalpost once for this kind of machine, and packs that binary as an archive, a wheel and an npm package.

It needs Rust, and the tools in requirements.txt.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The oldest systems that Rust itself supports on both processors.
GLIBC = "2.17"
MACOS = "11.0"


@dataclass(frozen=True)
class Target:
    wheel_platform: str
    npm_os: str
    npm_cpu: str


MANYLINUX = "manylinux_" + GLIBC.replace(".", "_")
MACOSX = "macosx_" + MACOS.replace(".", "_")
TARGETS = {
    "x86_64-unknown-linux-gnu": Target(f"{MANYLINUX}_x86_64", "linux", "x64"),
    "aarch64-unknown-linux-gnu": Target(f"{MANYLINUX}_aarch64", "linux", "arm64"),
    "x86_64-apple-darwin": Target(f"{MACOSX}_x86_64", "darwin", "x64"),
    "aarch64-apple-darwin": Target(f"{MACOSX}_arm64", "darwin", "arm64"),
}


@dataclass(frozen=True)
class Release:
    triple: str
    binary: Path
    version: str
    description: str
    license: str

    @property
    def target(self) -> Target:
        return TARGETS[self.triple]


def this_machine() -> str:
    processor = platform.machine().replace("arm64", "aarch64")
    return processor + ("-apple-darwin" if sys.platform == "darwin" else "-unknown-linux-gnu")


def build(triple: str) -> Release:
    folder = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / triple / "release"
    precompiled = folder / "precompiled-plugins"
    shutil.rmtree(precompiled, ignore_errors=True)
    precompiled.mkdir(parents=True)

    subprocess.run(["cargo", "fetch", "--locked", "--target", triple], cwd=ROOT, check=True)
    # Panic messages hold source paths, which must not name the builder's registry.
    registries = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "registry", "src").glob("*")
    flags = [f"--remap-path-prefix={registry}=crates" for registry in sorted(registries)]
    environment = os.environ | {
        "GOALPOST_PRECOMPILED": str(precompiled),
        "MACOSX_DEPLOYMENT_TARGET": MACOS,
    }
    # Zig links against an older glibc than this machine has.
    command = ["zigbuild", "--target", f"{triple}.{GLIBC}"] if "linux" in triple else ["build", "--target", triple]
    command += ["--config", f"build.rustflags={json.dumps(flags)}"]
    cargo = ["cargo", *command, "--release", "--locked", "--features", "precompiled", "--bin"]
    subprocess.run([*cargo, "precompile"], cwd=ROOT, env=environment, check=True)
    subprocess.run([folder / "precompile", triple], check=True)
    subprocess.run([*cargo, "goalpost"], cwd=ROOT, env=environment, check=True)

    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
    shared = manifest["workspace"]["package"]
    description = manifest["package"]["description"]
    return Release(triple, folder / "goalpost", shared["version"], description, shared["license"])


def place(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def write_tar(folder: Path, file: Path) -> None:
    with tarfile.open(file, "w:gz") as archive:
        archive.add(folder, folder.name, filter=without_owner)


def pack_archive(release: Release, stage: Path, out: Path) -> None:
    folder = stage / f"goalpost-{release.version}-{release.triple}"
    for source in (release.binary, ROOT / "README.md", ROOT / "CHANGELOG.md"):
        place(source, folder / source.name)
    write_tar(folder, out / f"{folder.name}.tar.gz")


def pack_wheel(release: Release, stage: Path, out: Path) -> None:
    name = f"goalpost-{release.version}"
    # An installer puts the files of `scripts` on the PATH as they are, so no Python runs before the binary.
    place(release.binary, stage / f"{name}.data" / "scripts" / "goalpost")
    information = stage / f"{name}.dist-info"
    information.mkdir()
    (information / "METADATA").write_text(
        f"Metadata-Version: 2.4\nName: goalpost\nVersion: {release.version}\nSummary: {release.description}\n"
        f"License-Expression: {release.license}\n"
    )
    (information / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: goalpost\nRoot-Is-Purelib: false\nTag: py3-none-{release.target.wheel_platform}\n"
    )
    subprocess.run([sys.executable, "-m", "wheel", "pack", stage, "--dest-dir", out], check=True)


def pack_npm(release: Release, stage: Path, out: Path) -> None:
    folder = stage / "package"
    place(release.binary, folder / "goalpost")
    target = release.target
    manifest = {
        "name": f"goalpost-{target.npm_os}-{target.npm_cpu}",
        "version": release.version,
        "description": release.description,
        "license": release.license,
        # npm links to the binary itself, so no Node runs before it.
        "bin": {"goalpost": "goalpost"},
        "os": [target.npm_os],
        "cpu": [target.npm_cpu],
        **({"libc": ["glibc"]} if target.npm_os == "linux" else {}),
    }
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    write_tar(folder, out / f"{manifest['name']}-{release.version}.tgz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "target" / "packages", help="default: target/packages")
    arguments = parser.parse_args()
    release = build(this_machine())
    arguments.out.mkdir(parents=True, exist_ok=True)
    for pack in (pack_archive, pack_wheel, pack_npm):
        with tempfile.TemporaryDirectory() as stage:
            pack(release, Path(stage), arguments.out)
    print(f"The packages are in {arguments.out}.")


if __name__ == "__main__":
    main()
