# shellcheck shell=bash
# Every bash that a test starts reads this first. It writes to $MISHAPS what a pipeline or a redirection would hide:
# a command that is not found, and a crash. workspace_run fails the test if it finds anything there.

command_not_found_handle() {
    echo "$1: command not found" >>"$MISHAPS"
    return 127
}

note_crashes() {
    local status
    for status; do
        case $status in
        # SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV
        132 | 134 | 135 | 136 | 139) echo "a command died of signal $((status - 128))" >>"$MISHAPS" ;;
        esac
    done
}

set -o functrace
trap 'note_crashes "${PIPESTATUS[@]}"' DEBUG
