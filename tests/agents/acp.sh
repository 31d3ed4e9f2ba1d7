#!/bin/sh
# Stands in for an ACP agent, after rpc.sh. Each prompt runs ../turn.sh, which may use the functions here.
# ../agent.json is its answer to `initialize`, and ../session.json what it says of a session.
# shellcheck disable=SC2317
updates() { notifies session/update "{\"sessionId\":\"ours\",\"update\":{\"sessionUpdate\":\"$1\",$2}}"; }
says() { updates agent_message_chunk "\"content\":{\"type\":\"text\",\"text\":\"$1\"}"; }
costs() { updates usage_update "\"cost\":{\"amount\":$1,\"currency\":\"${2:-USD}\"}"; }
ends() { answers "{\"stopReason\":\"${1:-end_turn}\",\"usage\":{\"totalTokens\":7}}"; }
option() { printf '{"optionId":"the %s","kind":"%s"}' "$1" "$1"; }
asks() {
    options="[$(option allow_always),$(option allow_once),$(option reject_always),$(option reject_once)]"
    requests session/request_permission "{\"toolCall\":{\"toolCallId\":\"c\",\"kind\":\"execute\",\"title\":\"make\"},\"options\":$options}"
}
heard() {
    case $1 in
    initialize) answers "$(cat ../agent.json)" ;;
    authenticate) rm ../logged-out && answers '{}' ;;
    session/new)
        [ -e ../logged-out ] && refuses -32000 'Authentication required' && return
        answers "$(cat ../session.json)"
        ;;
    session/load | session/resume)
        [ -e ../forgotten ] && refuses -32002 'no such session' && return
        session=$(cat ../session.json)
        [ "$1" = session/resume ] && answers "$session" && return
        says replayed && answers "$session" && says 'replayed late'
        ;;
    session/set_*) answers '{}' ;;
    session/prompt) works ;;
    esac
}
serve
