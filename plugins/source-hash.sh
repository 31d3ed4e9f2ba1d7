#!/bin/sh
# Prints a hash of all that the components in dist/ are built from.
set -eu
cd "$(dirname "$0")"
sources=$(find build.sh ../wit/*.wit ./*/Cargo.toml ./*/src -type f ! -name '.*' | LC_ALL=C sort)
{
    echo "$sources"
    echo "$sources" | while read -r file; do cat "$file"; done
} | git hash-object --stdin
