# Bash completion for cygprof and cygprof-report. Commands, options and their values are read from --help.
# shellcheck shell=bash

# Prints the terms of the lists below the line of $help that matches $1, up to the next heading.
_cygprof_terms() {
    sed -nE "/$1/,/^[A-Z].*:\$/ s/^  ([a-z][-a-z, ]*[a-z])( [A-Z=]+)?  +[A-Z].*/\\1/p" <<<"$help" | tr -d ,
}

_cygprof_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$*" -- "$cur")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

# Sets $value and $meaning, if option $1 takes a value.
_cygprof_takes_value() {
    local line pattern='^  ((-.), )?(--[-a-z]+)=([^ ]+) +(.*)'
    while IFS= read -r line; do
        if [[ $1 && $line =~ $pattern && ($1 == "${BASH_REMATCH[2]}" || $1 == "${BASH_REMATCH[3]}") ]]; then
            value=${BASH_REMATCH[4]} meaning=${BASH_REMATCH[5]/ (default)/}
            return 0
        fi
    done <<<"$help"
    return 1
}

_cygprof_value() {
    local either='^([a-z]+) or ([a-z]+)' examples='(such as|:) ([^.]*)'
    case $value in
    DIR) _filedir -d ;;
    FILE | OUT | PATTERN) _filedir ;;
    SNAPSHOT) _filedir dump ;;
    *'|'*) _cygprof_offer "$(tr '|' '\n' <<<"$value" | grep -v '[[:upper:]]')" ;;
    *)
        if [[ $meaning == *below* ]]; then
            value=${value,,}
            _cygprof_offer "$(_cygprof_terms "^${value^}s:")"
        elif [[ $meaning =~ $either ]]; then
            _cygprof_offer "${BASH_REMATCH[@]:1}"
        elif [[ $meaning =~ $examples ]]; then
            _cygprof_offer "${BASH_REMATCH[2]//,/ }"
        fi
        ;;
    esac
}

# Dumps, folders, and the processes that have the library loaded.
_cygprof_running() {
    _filedir dump
    _cygprof_offer "$(grep -ls '/libcygprof\.so' /proc/[0-9]*/maps | cut -d / -f 3)"
}

# The help writes out the first variable, and shortens the others to _KEEP and the like.
_cygprof_variables() {
    _cygprof_offer "$(sed -n '/^  set /,/^$/p' <<<"$help" | grep -oE '_[A-Z_]+' | sed 's/.*/CYGPROF&=/')"
}

# Hands the line from words[$1] on to that program's own completion. It counts in COMP_WORDS, which are split at =.
_cygprof_delegate() {
    local before offset=0
    printf -v before %s "${words[@]:0:$1}"
    while [[ $before ]]; do
        before=${before:${#COMP_WORDS[offset++]}}
    done
    _command_offset "$offset"
}

_cygprof_operand() {
    case $command:${#operands[@]} in
    run:0 | cc:0) _cygprof_delegate "$cword" ;;
    ctl:0 | top:0) _cygprof_running ;;
    ctl:1) _cygprof_offer "$(_cygprof_terms '^Controls')" ;;
    ctl:*) [[ ${operands[1]} != set ]] || _cygprof_variables ;;
    list:0) _filedir ;;
    report:* | merge:* | diff:[01]) _filedir dump ;;
    esac
}

_cygprof() {
    local cur prev words cword split
    _init_completion -s -n : || return

    local program=${words[0]/#\~\//$HOME/} command=report at=1 help
    if [[ $program == *-report ]]; then
        help=$("$program" --help 2>/dev/null)
    elif ((cword == 1)); then
        help=$("$program" --help 2>/dev/null)
        if [[ $cur == -* ]]; then
            _cygprof_offer --help --version
        else
            _cygprof_offer "$(_cygprof_terms '^Commands:')"
        fi
        return
    else
        command=${words[at++]}
        help=$("$program" "$command" --help 2>/dev/null)
    fi

    local operands=() options=true value meaning
    for (( ; at < cword; at++)); do
        if $options && [[ ${words[at]} == -- ]]; then
            options=false
        elif $options && [[ ${words[at]} == -* ]]; then
            ! _cygprof_takes_value "${words[at]}" || ((at++))
        elif [[ $command == run || $command == cc ]]; then
            _cygprof_delegate "$at"
            return
        else
            operands+=("${words[at]}")
        fi
    done

    if $options && _cygprof_takes_value "$prev"; then
        _cygprof_value
    elif [[ $split == true || $split == set ]]; then
        return
    elif $options && [[ $cur == -* ]]; then
        _cygprof_offer "$(sed -nE 's/^  (-., )?(--[-a-z]+).*/\2/p' <<<"$help")"
    else
        _cygprof_operand
    fi
}

complete -F _cygprof cygprof cygprof-report
