#!/usr/bin/env bash
# The steps of action.yml. Its inputs arrive in variables, so that none of them is ever read as shell.
set -euo pipefail
root=${RUNNER_TEMP:?}/goalpost
program=$root/bin/goalpost

fail() {
    echo "::error::$1"
    exit 2
}

install_archive() {
    local file=$ARCHIVE
    if [[ $ARCHIVE == https://* ]]; then
        [ -n "$SHA256" ] || fail "An archive that is downloaded needs its sha256."
        file=$root/archive.tar.gz
        curl --fail --silent --show-error --location --retry 3 --output "$file" "$ARCHIVE"
    fi
    local digest
    digest=$(openssl dgst -sha256 -r <"$file" | cut -c1-64)
    if [ -n "$SHA256" ] && [ "$digest" != "$(tr '[:upper:]' '[:lower:]' <<<"$SHA256")" ]; then
        fail "The archive's sha256 is $digest, which is not the one that was given."
    fi
    tar -xzf "$file" -C "$root/bin" --strip-components 1
}

mkdir -p "$root/bin"
if [ ! -x "$program" ]; then
    if [ -n "$ARCHIVE" ]; then
        install_archive
    else
        # Cargo reads settings from the folder that it runs in, which must not be the code under test.
        (cd "$GITHUB_ACTION_PATH" && cargo install --locked --path . --root "$root")
    fi
    echo "$root/bin" >>"$GITHUB_PATH"
fi

# xargs splits at spaces and honours quotes, and expands nothing.
xargs printf '%s\0' <<<"$ARGUMENTS" >"$root/arguments" || fail "A quote in args is not closed."
words=()
while IFS= read -r -d '' word; do
    [ -z "$word" ] || words+=("$word")
done <"$root/arguments"

condition=${CONDITION:-}
unset ARCHIVE SHA256 ARGUMENTS CONDITION
code=0
if [ -n "$condition" ]; then
    words=(run - ${words[@]+"${words[@]}"})
elif [ ${#words[@]} = 0 ]; then
    words=(check)
fi
"$program" "${words[@]}" <<<"$condition" || code=$?
# 2 means that no goal was set.
if [ "${words[0]}" = run ] && [ "$code" != 2 ]; then
    "$program" report >>"$GITHUB_STEP_SUMMARY" || true
fi
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
exit "$code"
