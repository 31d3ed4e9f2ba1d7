#!/bin/sh
# Rebuilds the bundled plugins in dist/, and records the hash of their sources.
# Needs `rustup target add wasm32-wasip2`.
set -eu
cd "$(dirname "$0")"
root=$(cd .. && pwd -P)
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$root/target/plugins}"
hash=$(./source-hash.sh)
cargo fetch --quiet --target wasm32-wasip2

# Panic messages hold source paths, which must not tell of the machine or of its registry.
separator=$(printf '\037')
flags="-Ctarget-feature=+simd128$separator--remap-path-prefix=$root=goalpost"
flags="$flags$separator--remap-path-prefix=$(rustc --print sysroot)=rust"
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
    flags="$flags$separator--remap-path-prefix=$registry=crates"
done
export CARGO_ENCODED_RUSTFLAGS="$flags"

mkdir -p dist
for manifest in */Cargo.toml; do
    name=${manifest%/*}
    [ "$name" = sdk ] && continue
    # One at a time, so that no plugin pays for the features that another turns on.
    cargo rustc --package "goalpost-$name" --crate-type cdylib --target wasm32-wasip2 --profile plugin \
        -- -Clink-arg=--strip-all -Clink-arg=--compress-relocations
    built="$CARGO_TARGET_DIR/wasm32-wasip2/plugin/goalpost_$(echo "$name" | tr - _).wasm"
    # With the digest beside it, goalpost unpacks a plugin only when it has to compile it.
    gzip -9 -n <"$built" >"dist/$name.wasm.gz"
    openssl dgst -sha256 -r <"$built" | cut -c1-64 >"dist/$name.sha256"
done
echo "$hash" >dist/sources.hash
wc -c dist/*.wasm.gz
