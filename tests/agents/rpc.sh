#!/bin/sh
# What the fake JSON-RPC agents share. The script that follows this one defines `heard`, and calls `serve`.
# shellcheck disable=SC2317
echo "$*" >>../arguments
touch ../prompts
answers() { printf '{"id":%s,"result":%s}\n' "$id" "$1"; }
refuses() { printf '{"id":%s,"error":{"code":%s,"message":"%s"}}\n' "$id" "$1" "$2"; }
notifies() { printf '{"method":"%s","params":%s}\n' "$1" "$2"; }
requests() {
    printf '{"id":"theirs","method":"%s","params":%s}\n' "$1" "$2"
    read -r answer
    printf '%s\n' "$answer" >>../answers
}
works() {
    printf '%s\n' "$message" >>../prompts
    # shellcheck disable=SC2034
    turn=$(($(wc -l <../prompts)))
    # shellcheck disable=SC1091
    . ../turn.sh
}
serve() {
    while read -r message; do
        printf '%s\n' "$message" >>../heard
        id=${message#*:} && id=${id%%,*}
        method=${message#*'"method":"'}
        heard "${method%%\"*}"
    done
}
