#!/bin/bash
# Pinning: the time to plan, and a program's speed under hpcrun against plain mpirun and hand-written bindings.
set -euo pipefail
# shellcheck source=../lib/bench.bash
source "$(dirname "$0")/../lib/bench.bash"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
use_private_home "$scratch"
unset OMP_NUM_THREADS OMP_PLACES OMP_PROC_BIND

lstopo-no-graphics --input 'package:2 group:4 [numa] l3:3 core:16 pu:2' "$scratch/large.xml"
target "pinning: ms to plan 384 ranks on 768 hardware threads" "$("$BUILD/planning-time" pin "$scratch/large.xml" 384)" max 5
target "pinning: the same with -c 2" "$("$BUILD/planning-time" pin "$scratch/large.xml" 384 2)" max 5
for mpi in openmpi mpich; do
    target "ms to identify a program's MPI ($mpi)" "$("$BUILD/planning-time" identify "$APPS/masks.$mpi")" max 1.5
done

# Two cores, so that the cases are the same on every machine.
cpus=$(hwloc-calc --restrict "$(hwloc-bind --get)" --physical-output --intersect pu core:0-1.pu:0)
mpirun="mpirun.openmpi --mca pml ob1 --mca btl self,vader"

# best_ms COMMAND...: the program's least median step under each. They take turns; other work can only add to a time.
best_ms() {
    local round index times=() commands=("$@")
    for ((round = 0; round < 7; round++)); do
        for index in "${!commands[@]}"; do
            # shellcheck disable=SC2086
            times[index]+=$(timeout 60 taskset -c "$cpus" env ${commands[index]} "$APPS/masks.openmpi" work 60 2>/dev/null)$'\n'
        done
    done
    for index in "${!commands[@]}"; do printf %s "${times[index]}" | sort -g | sed -n 1p; done | paste -s -d ' '
}

against_hand() { target "pinning: $1, time / best hand-written binding" "$(calc "$2 / ($3 < $4 ? $3 : $4)")" max 1.02; }

read -r ours plain by_hand threads_too < <(best_ms "OMP_NUM_THREADS=2 $HPCRUN -n 1" "OMP_NUM_THREADS=2 $mpirun -n 1" \
    "OMP_NUM_THREADS=2 $mpirun -n 1 --map-by slot:PE=2" \
    "OMP_NUM_THREADS=2 OMP_PLACES=cores OMP_PROC_BIND=close $mpirun -n 1 --map-by slot:PE=2")
target "pinning: 1 rank x 2 threads, speed / plain mpirun" "$(calc "$plain / $ours")" min 1.9 "$ours ms a step against $plain"
against_hand "1 rank x 2 threads" "$ours" "$by_hand" "$threads_too"

read -r ours by_core unbound < <(best_ms "$HPCRUN -n 2" "OMP_NUM_THREADS=1 $mpirun -n 2 --bind-to core" \
    "OMP_NUM_THREADS=1 $mpirun -n 2 --bind-to none")
against_hand "2 ranks x 1 thread" "$ours" "$by_core" "$unbound"
finish_bench
