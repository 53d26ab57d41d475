#!/bin/bash
# Real programs under hpcrun with no flags, beside the best hand-written line and the bare launcher.
# shellcheck source=../lib/bench.bash
source "$(dirname "$0")/../lib/bench.bash"
# shellcheck source=../profiler/profiler.bash
source "$REPO/tests/profiler/profiler.bash"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
use_private_home "$work"
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
tuned="mpirun.openmpi -n 2 --bind-to core --mca pml ob1 --mca btl self,vader"

# The hand-tuned line runs twice; how far it is from itself shows the noise.
compare() {
    local hand ours again bare
    read -r hand ours again bare < <(paired_ms "${ROUNDS:-9}" "$tuned $2" "$HPCRUN -n 2 $2" "$tuned $2" "mpirun.openmpi -n 2 $2")
    target "$1: hpcrun / hand-tuned" "$(calc "2 * $ours / ($hand + $again)")" max 1.03 \
        "$ours ms; hand-tuned $hand and $again ms; bare $bare ms"
}

for steps in 300 3000; do
    sed "s/^run.*/run $steps/" "$(lammps_melt_input)" >in.melt
    compare "LAMMPS, $steps steps" "lmp -log none -in in.melt"
done
for cutoff in 8 24; do
    write_silicon_input $cutoff
    compare "Quantum ESPRESSO, $cutoff Ry" "pw.x -in silicon.in"
done
for size in 300 1000; do
    write_hpcc_input $size
    compare "HPCC, N = $size" hpcc
done
finish_bench
