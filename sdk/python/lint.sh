#!/bin/sh
# Lints the Python SDK and the projects that use it. It needs ruff, mypy and componentize-py on the PATH.
set -eu
cd "$(dirname "$0")/../.."

projects="sdk/python/template sdk/python/tests examples/plugins/changelog"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
componentize-py -q -d wit -w scanning-plugin bindings "$scratch/bindings"

export MYPYPATH="sdk/python/runtime:$scratch/bindings"
# One at a time, because each project has a module named `check`.
for folder in sdk/python/runtime $projects; do
    ruff check --no-cache "$folder"
    ruff format --no-cache --check "$folder"
    mypy --strict --follow-imports=silent --cache-dir "$scratch/mypy" --exclude /cases/ "$folder"
done
