#!/usr/bin/env bats
# The man pages and the bash completion agree with the program.

setup() {
    load ../lib/common
    COMMANDS=$("$HPCRUN" --help | awk '/^Commands/ { listed = 1; next } listed && NF { print $1 }')
}

# page SECTION NAME: as plain text, each paragraph on one line. Fails if groff has any complaint.
page() {
    local text
    text=$(groff -man -ww -T ascii -P -cbou -r LL=2000n "$BUILD/share/man/man$1/$2.$1" 2>&1)
    lacks "$text" "troff:" && lacks "$text" "@" && tr -s ' ' <<<"$text"
}

# completions WORD...: what bash offers for the last word.
completions() {
    # shellcheck source=../../conf/completion.bash
    source "$BUILD/share/bash-completion/completions/hpcrun"
    COMP_WORDS=(hpcrun "$@") COMP_CWORD=$# COMPREPLY=()
    _hpcrun "$HPCRUN"
    echo "${COMPREPLY[*]}"
}

@test "every command has a page with each of its options" {
    local command text option main
    main=$(page 1 hpcrun)
    (($(wc -w <<<"$COMMANDS") == $(find "$BUILD/share/man/man1" -name 'hpcrun-*' | wc -l)))
    for command in '' $COMMANDS; do
        contains "$main" "hpcrun${command:+-$command}"
        text=$(page 1 "hpcrun${command:+-$command}" | sed -n '/^OPTIONS/,/^[A-Z]/p')
        for option in $("$HPCRUN" ${command:+"$command"} --help | awk '/^  -/ { gsub(",", " ", $1); print $1 }'); do
            contains "$text" " $option"
        done
    done
    contains "$(page 8 spank_fabric_auto)" "--fabric-auto=off"
}

@test "the pages' examples use only options that exist" {
    local command option
    for command in $COMMANDS; do
        for option in $(page 1 "hpcrun-$command" | grep "^ hpcrun $command " | sed 's/ \(srun\|mpirun\) .*//' | grep -o ' --[a-z-]*'); do
            contains "$("$HPCRUN" "$command" --help)" "$option "
        done
    done
}

@test "every setting is in hpcrun.toml(5) with its choices and its default" {
    local name initial choices entry choice count=0 text
    text=$(page 5 hpcrun.toml | sed -n '/^SETTINGS FOR ANYWHERE/,$p' | awk -v RS= '{ gsub(/ *\n */, " "); print }')
    while IFS=';' read -r name initial choices; do
        entry=$(grep -E "(^|^SETTINGS FOR [A-Z' ]*) $name " <<<"$text")
        [[ -z $initial ]] || contains "$entry" "Default: $initial."
        for choice in ${choices//|/ }; do contains "$entry" "$choice"; done
        count=$((count + 1))
    done < <(tr -d '\n' <"$REPO/wrapper/config/settings.cpp" | tr -s ' ' | grep -oP '\{Key::\w+, "\K[^"]+", \w+, \w+, "[^"]*", "[^"]*' |
        sed -E 's/", \w+, \w+, "|", "/;/g')
    ((count >= 25))
}

@test "bash completes commands, options and their values, and leaves a program's own words alone" {
    contains "$(completions doc)" doctor
    [[ $(completions --pla) == --placement ]]
    [[ $(completions -n 2 --pin t) == threads ]]
    [[ $(completions --placement = s) == strict ]]
    [[ $(completions --profile =) == "on off" ]]
    [[ $(completions plan --format m) == mpirun ]]
    [[ $(completions plan --topo) == --topology ]]
    [[ -z $(completions -n 2 ./app --pla) ]]
}
