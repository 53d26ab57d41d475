#!/bin/bash
# How the reports scale: with the number of jobs, of steps, of ranks, and of source lines.
set -euo pipefail
# shellcheck source=../lib/bench.bash
source "$(dirname "$0")/../lib/bench.bash"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
use_private_home "$work"

# growth NAME SMALL LARGE COMMAND: LARGE's records are ten times SMALL's.
growth() {
    local small large
    read -r small large < <(paired_ms 5 "$HPCRUN $4 --record-dir $work/"{"$2","$3"})
    target "$1" "$(calc "$large / $small")" max 12 "$large ms"
}

"$BUILD/made-up-jobs" "$work/few" many 1000
"$BUILD/made-up-jobs" "$work/many" many 10000
read -r listing reading < <(paired_ms 5 "$HPCRUN jobs --record-dir $work/many" "find $work/many -type f -exec cat {} +")
target "jobs: 10,000 jobs, over cat of their files" "$(calc "$listing / $reading")" max 3 "$listing ms"
target "jobs: 10,000 jobs, in seconds" "$(calc "$listing / 1000")" max 1
growth "jobs: 10,000 jobs over 1,000" few many jobs

"$BUILD/made-up-jobs" "$work/short" steps 100
"$BUILD/made-up-jobs" "$work/long" steps 1000
"$BUILD/made-up-jobs" "$work/small" large 10000 100
"$BUILD/made-up-jobs" "$work/large" large 100000 1000
for format in text json html; do
    growth "report, $format: 1,000 steps over 100" short long "report --format $format"
    growth "report, $format: 100,000 ranks over 10,000" small large "report --format $format"
done
bytes=$("$HPCRUN" report --format html --record-dir "$work/large" | wc -c)
target "report, html: 100,000 ranks, in MB" "$(calc "$bytes / 1e6")" max 2

mkdir "$work/source"
for copy in {1..20}; do cp -r "$REPO/wrapper" "$work/source/$copy"; done
read -r scanning grepping < <(paired_ms 3 "$HPCRUN scan $work/source" \
    "grep -rohiE 'MPI_(Allreduce|Alltoall|Bcast|Sendrecv|Isend|Irecv|Send|Recv|Barrier)' $work/source | wc -l")
target "scan: a source tree, over a grep for nine calls" "$(calc "$scanning / $grepping")" max 20 "$scanning ms"
finish_bench
