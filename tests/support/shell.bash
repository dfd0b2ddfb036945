# shellcheck shell=bash
# Every bash that a test starts reads this first. It writes to $MISHAPS what a pipeline or a redirection would hide:
# a command that is not found, a crash, and a comparison of nothing with nothing. workspace_run fails the test if it finds
# anything there.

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

# The DEBUG trap sees each command's status when the next one starts. That leaves the last command of every shell and
# subshell, such as the one in <(...), to an EXIT trap, which subshells do not inherit.
watch_exit() {
    [[ ${watched_shell-} != "$BASHPID" ]] || return 0
    watched_shell=$BASHPID
    trap 'note_crashes "${PIPESTATUS[@]}"' EXIT
}

# Runs cmp or diff, whose last two arguments are the inputs. A pipe's size is known only once it is stored.
compare_something() {
    local input copy inputs=() copies=() status=0
    for input in "${@: -2}"; do
        if [[ $input == - || -p $input ]]; then
            copy=${MISHAPS%/*}/.compared-$BASHPID-${#copies[@]}
            cat "$input" >"$copy"
            input=$copy copies+=("$copy")
        fi
        inputs+=("$input")
    done
    [[ -s ${inputs[0]} || -s ${inputs[1]} ]] || echo "$*: both inputs are empty, which proves nothing" >>"$MISHAPS"
    command "${@:1:$#-2}" "${inputs[@]}" || status=$?
    rm -f "${copies[@]}"
    return $status
}

cmp() { compare_something cmp "$@"; }
diff() { compare_something diff "$@"; }

set -o functrace -o errtrace
# Without an ERR trap, which is inherited, a subshell that has only one command would exec it.
trap : ERR
trap 'note_crashes "${PIPESTATUS[@]}"; watch_exit' DEBUG
