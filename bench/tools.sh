# shellcheck shell=sh
# Installs the real test runners and linters at pinned versions, once, and puts them on the PATH.
# Source it. It needs python3, npm and micromamba.

tools=${GOALPOST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/goalpost-tools}
export NODE_PACKAGES="$tools/npm/node_modules"
export PATH="$tools/python/bin:$tools/conda/bin:$PATH:$tools/runners/bin:$tools/runners/lib/dotnet"

# once NAME COMMAND...: runs the command unless it is the one that last succeeded under that name.
once() {
    stamp=$tools/$1.installed
    shift
    if [ "$(cat "$stamp" 2>/dev/null)" != "$*" ]; then
        mkdir -p "$tools"
        "$@" >&2
        echo "$*" >"$stamp"
    fi
}

once conda micromamba create -y -q -p "$tools/conda" -c conda-forge nodejs=24 go-nocgo=1.26
once runners micromamba create -y -q -p "$tools/runners" -c conda-forge \
    bun=1.3.11 deno=2.8.0 dotnet-sdk=10.0.401 gradle=9.3.1 just=1.48.1
once venv python3 -m venv "$tools/python"
once pip pip install -q pytest==9.2.0 ruff==0.17.8 mypy==2.5.0
once npm npm install --no-audit --no-fund --prefix "$tools/npm" jest@30.5.2 vitest@5.1.2 mocha@12.0.3 prettier@3.10.3
