#!/bin/bash
# What the profiler costs: a call, an application, and in memory. PEER=/path/to/lib.so sets another profiler beside it;
# PEER_MPI names the MPI that it was built for (openmpi by default).
# shellcheck source=../lib/bench.bash
source "$(dirname "$0")/../lib/bench.bash"
# shellcheck source=../profiler/profiler.bash
source "$(dirname "$0")/../profiler/profiler.bash"
[[ -z ${PEER:-} ]] || PEER=$(realpath "$PEER")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
use_private_home "$work"
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

# cost MPI RANKS LIBRARY PROGRAM: the last figure that the program prints, as the median of five runs.
cost() {
    for _ in 1 2 3 4 5; do
        if [[ $3 == ours ]]; then
            hpcrun -n "$2" "$4"
        else
            hpcrun --profile=off "mpirun.$1" -n "$2" env LD_PRELOAD="$3" "$4"
        fi 2>/dev/null </dev/null | awk '$1 == "cost" { print $NF }'
    done | median
}

# call_cost NAME MPI RANKS PROGRAM LIMIT
call_cost() {
    local ours baseline peer
    baseline=$(cost "$2" "$3" "$work/baseline.$2.so" "$4")
    ours=$(cost "$2" "$3" ours "$4")
    target "profiler: $1, $2, over two clock reads" "$(calc "$ours / $baseline")" max "$5" "$ours ns against $baseline ns"
    if [[ -n ${PEER:-} && $2 == "${PEER_MPI:-openmpi}" ]]; then
        peer=$(cost "$2" "$3" "$PEER" "$4")
        target "profiler: $1, over ${PEER##*/}" "$(calc "$ours / $peer")" max 1 "$ours ns against $peer ns"
    fi
}

if [[ -d $SHARED/yardsticks ]]; then
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O2 -w "$SHARED/yardsticks/call_cost.c" -o "call_cost.$mpi"
        "mpicc.$mpi" -O2 -w -shared -fPIC "$SHARED/yardsticks/two_clock_reads.c" -o "baseline.$mpi.so"
        call_cost "a call on one rank" $mpi 1 "$work/call_cost.$mpi" 0.125
        # Here each rank also waits for the other's wrappers, and none of their cost overlaps with the next call.
        call_cost "a call on two ranks" $mpi 2 "$APPS/added_cost.$mpi" 0.5
    done
else
    echo "profiler: no cost against the baseline, whose sources are not in $SHARED/yardsticks"
fi

# Runs differ by more than the limit, so the overhead is the calls times the cost of one that is timed and finds the
# cache cold. The paired times beside it would show anything larger.
timed_call=$(hpcrun -n 1 "$APPS/added_cost.openmpi" 2>/dev/null | awk '$1 == "cost" { print $2 }')
application() {
    local off on overhead
    read -r off on < <(paired_ms 3 "hpcrun --profile=off -n 2 $2" "hpcrun -n 2 $2")
    overhead=$(report | jq ".steps[0] | ([.calls[].count] | add) * $timed_call * 1e-7 / ([.ranks[].wall_seconds] | add)")
    target "profiler: percent of the run time of $1" "$overhead" max 0.5 "$timed_call ns a call; $on ms with, $off ms without"
}
melt=$(lammps_melt_input)
sed 's/^run.*/run 2000/' "$melt" >in.melt
application LAMMPS "lmp -log none -in in.melt"
write_silicon_input 30
application "Quantum ESPRESSO" "pw.x -in silicon.in"

resident=$(hpcrun -n 1 "$APPS/awkward.openmpi" memory 2>/dev/null |
    awk '/^[0-9a-f]+-[0-9a-f]+ / { after = ours && NF == 5; ours = /libhpcrun_profiler|\/hpcrun-.*\/rank-/ }
         (ours || after) && $1 == "Rss:" { sum += $2 } END { print sum / 1024 }')
target "profiler: MiB in a rank, shared code included" "$resident" max 1
finish_bench
