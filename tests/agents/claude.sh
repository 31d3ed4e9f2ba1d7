#!/bin/sh
# Stands in for Claude Code. Each prompt runs ../turn.sh, which may use the functions here.
# shellcheck disable=SC2317
echo "$*" >>../arguments
says() { printf '{"type":"assistant","message":{"id":"m%s","role":"assistant","usage":{"input_tokens":5},"content":[%s]}}\n' "$turn" "$1"; }
ends() { printf '{"type":"result","subtype":"success","usage":{"input_tokens":5,"output_tokens":2},"total_cost_usd":%s%s}\n' "$turn" "${1:-}"; }
fails() {
    printf '{"type":"assistant","error":"%s","message":{}}\n' "$1"
    ends ',"is_error":true,"result":"it went wrong"'
}
asks() {
    echo '{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"make"}}}'
    read -r answer
    echo "$answer" >>../answers
}
while read -r prompt; do
    printf '%s\n' "$prompt" >>../prompts
    turn=$(($(wc -l <../prompts)))
    echo '{"type":"system","subtype":"init"}'
    # shellcheck disable=SC1091
    . ../turn.sh
done
