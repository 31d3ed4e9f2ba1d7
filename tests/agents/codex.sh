#!/bin/sh
# Stands in for `codex app-server`, after rpc.sh. Each prompt runs ../turn.sh, which may use the functions here.
# shellcheck disable=SC2317,SC2154
tells() { notifies "$1" "{\"threadId\":\"${thread:-ours}\",$2}"; }
says() { tells item/completed "\"item\":{\"type\":\"agentMessage\",\"text\":\"$1\"}"; }
spends() { tells thread/tokenUsage/updated "\"tokenUsage\":{\"total\":{\"inputTokens\":$1},\"last\":{\"inputTokens\":1}}"; }
ends() { tells turn/completed "\"turn\":{\"id\":\"$id\",\"status\":\"completed\"}"; }
error() { printf '"error":{"codexErrorInfo":"%s","message":"%s"}' "$1" "${2:-it went wrong}"; }
fails() { tells turn/completed "\"turn\":{\"id\":\"$id\",\"status\":\"failed\",$(error "$@")}"; }
retries() { tells error "\"willRetry\":true,$(error "$@")"; }
asks() { requests item/commandExecution/requestApproval '{"command":"make","reason":"to build"}'; }
heard() {
    case $1 in
    initialize) answers '{}' ;;
    thread/*)
        case $message in *workspace-write*) sandbox=workspaceWrite ;; *) sandbox=readOnly ;; esac
        if [ "$1" = thread/resume ] && [ -e ../forgotten ]; then
            refuses -32600 'no rollout found'
        else
            answers "{\"thread\":{\"id\":\"ours\"},\"sandbox\":{\"type\":\"$sandbox\"}}"
        fi
        ;;
    turn/start) answers "{\"turn\":{\"id\":\"$id\"}}" && works ;;
    esac
}
serve
