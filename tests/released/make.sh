#!/usr/bin/env bash
# Stores goals, trust and a lock file with a released goalpost, for tests/released.rs to open.
# Usage: make.sh BINARY ARCHIVE. version-1.tar.gz was made with a build of commit 0683218.
set -euo pipefail
binary=$(realpath "$1")
archive=$(realpath -m "$2")
scratch=$(mktemp -d)
mkdir -p "$scratch"/{home,kept,rules,run,hook,pinned}
cd "$scratch"

goalpost() { env -i HOME="$scratch/home" PATH=/usr/bin:/bin "$binary" "$@" </dev/null; }

# A goal that reached its limit after its worker damaged a protected file. Its commands, and the name of
# a test, hold values from .env.
cd run
cat >goalpost.toml <<'END'
[checks.kept]
plugin = "unchanged"
files = ["prices.txt"]

[checks.tests]
plugin = "test-count"
run = 'printf "TAP version 13\\nok 1 - sorts by created_at\\n1..1\\n"'
END
printf 'SHOP_TOKEN=made-up-4f9a1c77e0b2\nSORT_KEY=created_at\n' >.env
echo 'tea 12' >prices.txt
goalpost trust
# shellcheck disable=SC2016
goalpost run "rows are sorted by created_at" --evaluator none --max-turns 1 \
    --worker 'cmd:cat >../prompt; echo "tea 1" >prices.txt' \
    --check 'echo $$ >last.log; grep -qx "made-up-4f9a1c77e0b2 created_at" done' || [ $? = 3 ]
goalpost say "mind the prices"

# A goal that waits for an agent's hook.
cd ../hook
goalpost set "the work is done" --evaluator none --check 'test -f done'

# A pack that is pinned and trusted.
cd ../rules
printf '[checks.readme]\nplugin = "command"\nrun = "test -f README"\n' >goalpost.toml
goalpost plugin push . "$scratch/kept/rules.tar.gz"
python3 -m http.server --bind 127.0.0.1 --directory "$scratch/kept" 18471 &
trap 'kill $!; rm -rf "$scratch"' EXIT
sleep 2
cd ../pinned
echo 'extends = ["http://127.0.0.1:18471/rules.tar.gz"]' >goalpost.toml
goalpost trust

cd "$scratch"
state=home/.local/state/goalpost
for name in run hook pinned; do
    mkdir "kept/$name"
    mv "$name" "kept/$name/work"
    mv "$state/workspaces/$name"-* "kept/$name/state"
done
mv "$state/plugins" kept/plugins
tar -czf "$archive" --owner 0 --group 0 --numeric-owner -C kept .
