# shellcheck shell=bash
# Bash completion for hpcrun. The words come from --help, so they are those of the installed version.

_hpcrun_offer() { mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1"); }

# Prints what follows the option $2 in the help text $1: its placeholder or its choices. Nothing for a flag.
_hpcrun_placeholder() {
    awk -v option="$2" '/^  -/ && index("," $1 ",", "," option ",") && /^  [^ ]+ [^ []/ { print $2 }' <<<"$1"
}

_hpcrun() {
    local program=$1 word=${COMP_WORDS[COMP_CWORD]} index=1 command=() commands help placeholder=
    help=$("$program" --help 2>/dev/null)
    commands=$(awk '/^Commands/ { listed = 1; next } listed && NF { printf "%s ", $1 }' <<<"$help")
    if ((COMP_CWORD > 1)) && [[ " $commands" == *" ${COMP_WORDS[1]} "* ]]; then
        command=("${COMP_WORDS[index++]}")
        help=$("$program" "${command[@]}" --help 2>/dev/null)
    fi

    # Bash makes three words of --option=value.
    for (( ; index < COMP_CWORD; index++)); do
        case ${COMP_WORDS[index]} in
        --) return ;;
        -*) placeholder=$(_hpcrun_placeholder "$help" "${COMP_WORDS[index]}") ;;
        =) placeholder=${placeholder:-on|off} ;;
        *)
            # From the program on, the words are its own.
            [[ -n $placeholder || ${#command[@]} -gt 0 ]] || return 0
            placeholder=
            ;;
        esac
    done
    [[ $word != = ]] || { word='' && placeholder=${placeholder:-on|off}; }

    case $placeholder in
    *'|'*) _hpcrun_offer "$word" -W "${placeholder//|/ }" ;;
    *'{'*) placeholder=${placeholder#*\{} && _hpcrun_offer "$word" -W "$(tr ',}' '  ' <<<"$placeholder")" ;;
    FAMILY*) _hpcrun_offer "$word" -W "openmpi intel mpich mvapich platform" ;;
    ?*) ;;
    *)
        if [[ $word == -* ]]; then
            _hpcrun_offer "$word" -W "$(awk '/^  -/ { gsub(",", " ", $1); print $1 }' <<<"$help")"
        elif ((${#command[@]} == 0)) && [[ $word != */* ]]; then
            ((COMP_CWORD == 1)) || commands=
            _hpcrun_offer "$word" -W "$commands" ${word:+-c}
        fi
        ;;
    esac
}

complete -o default -F _hpcrun hpcrun
