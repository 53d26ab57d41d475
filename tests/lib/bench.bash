# shellcheck shell=bash
# Benchmarks print one row a target: a ratio from this run, its limit, and whether it was met.
# shellcheck source=common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"
MISSED=0

# target NAME VALUE max|min LIMIT [DETAIL]
target() {
    local verdict=met
    awk -v value="$2" -v side="$3" -v limit="$4" \
        'BEGIN { exit !(value != "" && (side == "max" ? value <= limit : value >= limit)) }' ||
        { verdict=MISSED && MISSED=1; }
    printf '%-66s %9.3f  (%s %s) %-6s %s\n' "$1" "$2" "$3" "$4" "$verdict" "${5:-}"
}

calc() { awk "BEGIN { printf \"%.4f\", $1 }"; }
median() { sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }

# paired_ms ROUNDS COMMAND...: each command's median time in ms. They take turns in a random order, so noise hits
# all alike.
paired_ms() {
    local round index start times=() commands=("${@:2}")
    for ((round = 0; round < $1; round++)); do
        for index in $(shuf -e "${!commands[@]}"); do
            start=${EPOCHREALTIME//[.,]/}
            eval "${commands[index]}" >/dev/null 2>&1 </dev/null ||
                { echo "failed: ${commands[index]}" >&2 && return 1; }
            times[index]+="$((${EPOCHREALTIME//[.,]/} - start))e-3"$'\n'
        done
    done
    for index in "${!commands[@]}"; do printf %s "${times[index]}" | median; done | paste -s -d ' '
}

# The last line of a benchmark: fails when a target was missed.
finish_bench() { exit "$MISSED"; }
