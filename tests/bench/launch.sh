#!/bin/bash
# What a launch costs: the wrapper beside mpirun, and the plugin beside bare srun.
# shellcheck source=../lib/bench.bash
source "$(dirname "$0")/../lib/bench.bash"
# shellcheck source=../lab/lab.bash
source "$REPO/tests/lab/lab.bash"
rounds=${ROUNDS:-31}

# Runs inside the lab, in an allocation.
if [[ ${1:-} == paired ]]; then
    paired_ms "$rounds" "${@:2}"
    exit
fi

scratch=$(mktemp -d)
trap 'lab_down; rm -rf "$scratch"' EXIT
use_private_home "$scratch"
empty="$APPS/halo.openmpi 4 0"
tuned="mpirun.openmpi --mca pml ob1 --mca btl self,vader"

read -r bare hand ours < <(paired_ms "$rounds" "mpirun.openmpi -n 2 $empty" "$tuned -n 2 $empty" "$HPCRUN -n 2 $empty")
target "empty job: hpcrun / bare mpirun" "$(calc "$ours / $bare")" max 0.5 "$ours ms, $bare ms"
target "empty job: hpcrun / hand-tuned mpirun" "$(calc "$ours / $hand")" max 1.12 "$ours ms, $hand ms"

((EUID == 0)) || { echo "skipped: the lab needs root" && finish_bench; }
lab_up || exit
grep -v PlugStackConfig "$LAB/etc/slurm.conf" >"$LAB/etc/no-plugin.conf"
echo "PlugStackConfig=/dev/null" >>"$LAB/etc/no-plugin.conf"
in_job() { LAB_TIMEOUT=600 alice env HPCRUN_BUILD="$BUILD" ROUNDS="$rounds" salloc -Q -N"${nodes:-1}" --exclusive ${option:+"$option"} "$REPO/tests/bench/launch.sh" paired "$@"; }
step="srun --mpi=pmix --overcommit"
program="$APPS/witness.openmpi --before-init"

read -r bare ours wrapped < <(in_job "$step -n1 $program" "$step --fabric-auto -n1 $program" "$HPCRUN $step -n1 $program")
one=$(calc "$ours - $bare")
target "one-rank step, with its closing lines: ms added" "$one" max 15 "$ours ms, $bare ms; under the wrapper $wrapped ms"
read -r bare ours < <(in_job "srun -n1 true" "srun --fabric-auto -n1 true")
target "the same without MPI: ms added" "$(calc "$ours - $bare")" max 15 "$ours ms, $bare ms"
read -r bare ours < <(option=--fabric-auto in_job "$step --fabric-auto=off -n1 $program" "$step -n1 $program" 2>/dev/null)
target "one-rank step in a --fabric-auto job: ms added" "$(calc "$ours - $bare")" max 15 "$ours ms, $bare ms"
read -r bare ours chosen < <(in_job "$step -n2 $empty" "$step --fabric-auto -n2 $empty" "srun --fabric-auto -n2 $empty")
target "empty two-rank MPI step: ms added" "$(calc "$ours - $bare")" max 15 "$ours ms, $bare ms"
target "the same when hpcrun has to choose --mpi=" "$(calc "$chosen - $bare")" max 15 "$chosen ms, $bare ms"
for ranks in 8 80; do
    read -r bare ours < <(in_job "$step -n$ranks $program" "$step --fabric-auto -n$ranks $program")
    target "$ranks-rank step: ms added for each further rank" "$(calc "($ours - $bare - $one) / ($ranks - 1)")" max 1 "$ours ms, $bare ms"
done

# Every step adds to the job's record, which its closing lines then read.
job_ms() { paired_ms 1 "LAB_TIMEOUT=600 alice salloc -Q -N1 --fabric-auto bash -c 'for _ in {1..$1}; do srun -n1 true; done'"; }
few=$(job_ms 100) many=$(job_ms 1000)
target "a job of 1000 steps / one of 100" "$(calc "$many / $few")" max 12 "$many ms, $few ms"

# Real nodes pay side by side; these share the machine's CPUs, so their costs add up.
for count in 1 4; do
    read -r bare ours < <(nodes=$count option=--fabric-auto in_job "srun --fabric-auto=off true" "srun true" 2>/dev/null)
    target "$count-node step: ms added for each node" "$(calc "($ours - $bare) / $count")" max 15 "$ours ms, $bare ms"
done

# A whole step's jitter is larger than this cost, so loading the plugin is timed alone: in srun and in slurmstepd.
read -r without with < <(rounds=301 in_job "SLURM_CONF=$LAB/etc/no-plugin.conf srun --version" "srun --version")
target "step without the option: ms to load the plugin twice" "$(calc "2 * ($with - $without)")" max 1 "$with ms, $without ms"

read -r bare ours < <(in_job "mpirun.openmpi -n 2 $empty" "LD_PRELOAD=$BUILD/lib/hpcrun/libhpcrun_gate.so mpirun.openmpi -n 2 $empty")
target "empty job in an allocation: mpirun through the gate / bare" "$(calc "$ours / $bare")" max 0.5 "$ours ms, $bare ms"
finish_bench
