# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completion for sreceipt. Commands, options and columns come from the program's own help.

_sreceipt() {
    local current=$2 previous=$3 commands command='' word choices
    commands=$("$1" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\).*/\1/p' | tr '\n' ' ')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -z $command && " $commands " == *" $word "* ]] && command=$word
    done
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current == = ]] && current=''
    case $previous in
    --by) choices='user account partition name work program cause cluster qos node gpu day week month' ;;
    --outcome) choices='succeeded doubtful failed stopped' ;;
    --state | -s) choices='COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY RUNNING REQUEUED PREEMPTED NODE_FAIL' ;;
    --since | --until | -S | -E) choices='today yesterday 7d 30d' ;;
    --output) [[ $COMP_LINE != *" report "* ]] || return 0 ;&
    --sort | --format | -o) choices=$("$1" list --help | sed -n '/^Columns/,/^$/s/^  //p' | tr -d ,) ;;
    --user | -u) choices="all $USER" ;;
    --store | --name | --partition | --account | --older-than | -p | -A) choices='' ;;
    *)
        if [[ $current == -* ]]; then
            choices=$("$1" "${command:-show}" --help | sed -n '/^Options/,/^$/p' | grep -oE -- ' --[a-z-]+')
        elif [[ $current == [0-9]* ]]; then
            choices=$("$1" list --csv -o job 2>/dev/null | grep -E '^[0-9_+]+$')
        elif [[ -z $command ]]; then
            choices="$commands last"
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$current")
}

complete -o default -F _sreceipt sreceipt
