# shellcheck shell=bash
# shellcheck source=../lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.bash"

setup_reports() {
    use_private_home "$BATS_TEST_TMPDIR"
    RECORDS=$XDG_STATE_HOME/hpcrun
    cd "$BATS_TEST_TMPDIR" || return
}

make_records() { "$BUILD/made-up-jobs" "$RECORDS" "$@"; }

# run_pattern NAME [STEPS]: runs it on two ranks; sets REPORT to its JSON, and leaves hpcrun's words in ./said.
# shellcheck disable=SC2034
run_pattern() {
    timeout 60 "$HPCRUN" -n "${RANKS:-2}" "$APPS/patterns.${MPI:-mpich}" "$@" >printed 2>said || { cat said && return 1; }
    REPORT=$("$HPCRUN" report --format json)
}

is_class() { holds "$REPORT" ".coupling == \"$1\""; }
finds() { holds "$REPORT" "any(.findings[]; .kind == \"$1\")"; }

# finds_exactly KINDS NAME: runs the pattern. A busy machine makes ranks wait, which the report rightly finds,
# so the run may be repeated.
finds_exactly() {
    for _ in 1 2 3 4; do
        run_pattern "$2" || return
        holds "$(jq -c .findings <<<"$REPORT")" "map(.kind) == $1" && return
    done
    false
}

# A name that would be markup, a formula, a label's end, a terminal command and a broken character.
# shellcheck disable=SC2034
AWKWARD=$'=1+1,"</title></svg><script>alert(1)</script>\\\n\e[2J\xff{}'
