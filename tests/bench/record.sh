#!/bin/bash
# Merging a job's record, at 10,000 and 100,000 ranks.
# shellcheck source=../lib/bench.bash
source "$(dirname "$0")/../lib/bench.bash"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
use_private_home "$work"

"$BUILD/made-up-jobs" "$work/small" large 10000 100
"$BUILD/made-up-jobs" "$work/large" large 100000 1000
read -r small large < <(paired_ms 3 "$HPCRUN report --record-dir $work/small" "$HPCRUN report --record-dir $work/large")
peak_mib() { calc "$(command time -f %M "$HPCRUN" report --record-dir "$1" 2>&1 >/dev/null) / 1024"; }
small_peak=$(peak_mib "$work/small")
large_peak=$(peak_mib "$work/large")

target "record: seconds to merge and report 100,000 ranks" "$(calc "$large / 1000")" max 2
target "record: MiB to merge and report 100,000 ranks" "$large_peak" max 500
target "record: time for ten times the ranks" "$(calc "$large / $small")" max 12 "$small ms for 10,000"
target "record: memory for ten times the ranks" "$(calc "$large_peak / $small_peak")" max 11 "$small_peak MiB for 10,000"
finish_bench
