# bash completion for tracedump
# shellcheck shell=bash

_tracedump() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices
    # bash splits --top=line into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    elif [[ $before == --top ]]; then
        before=
    fi
    case $before in
    --dump) choices="raw packet record element event branch insn range sample call backtrace" ;;
    --dump-spe) choices="raw packet record branch range sample" ;;
    --dump-etm) choices="raw packet element branch insn range sample call backtrace" ;;
    --dump-pt) choices="raw packet event branch insn range sample call backtrace" ;;
    --dump-bts) choices="raw packet branch" ;;
    --top) choices="call symbol pc line dso data sharing page data_symbol data_source_name op events tid pid comm cpu" ;;
    --profile) choices="autofdo bolt profgen lcov folded flame" ;;
    --weight) choices="instructions time" ;;
    --event) choices="retired l1d-miss llc-miss tlb-miss branch-miss all" ;;
    --order) choices="file time" ;;
    --blame) choices="innermost outermost" ;;
    --format) choices="text jsonl csv" ;;
    --no-fast) choices="packets paths" ;;
    --color) choices="auto always never" ;;
    --fields | --where) choices=$("$1" --list-fields --fields field 2>/dev/null | sort -u) ;;
    *)
        [[ $word == -* ]] || return 0
        choices="--records --dump --dump-spe --dump-etm --dump-pt --dump-bts --dump-raw-trace --check --top --sort
            --limit --profile --binary --event --extract --format --output --input --fields --lines --raw-buffer
            --set --symdir --symfs --buildid-dir --vmlinux --kallsyms --image --cpu --pid --tid --id --time
            --offset --tail --no-pad --no-timing --jobs --color --version --help --list-fields --piece-size --no-fast
            --order --backtrace --depth --under --verbose --blame --where --baseline --annotate --source-dir
            --timeline --weight --min-call"
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$choices" -- "${word##*,}")
}

complete -o default -F _tracedump tracedump
