#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031
# The analysis against a real application, and the estimate against a real network.
load ../reports

setup() { setup_reports; }

@test "Quantum ESPRESSO's FFT exchanges show as blocking collectives between computations" {
    cat >silicon.in <<'END'
&control pseudo_dir = '/usr/share/espresso/pseudo', disk_io = 'none' /
&system ibrav = 2, celldm(1) = 10.2, nat = 2, ntyp = 1, ecutwfc = 60, nbnd = 8 /
&electrons /
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
4 4 4 1 1 1
END
    OMP_NUM_THREADS=1 timeout 120 "$HPCRUN" -n 2 pw.x -in silicon.in >silicon.out
    grep -q "JOB DONE" silicon.out
    REPORT=$("$HPCRUN" report --format json)
    is_class tight
    holds "$REPORT" 'any(.findings[]; .kind == "blocking-collectives" and (.evidence | contains("MPI_Alltoall")))'
}

over_tcp() {
    timeout 60 "$HPCRUN" mpirun.openmpi -n 2 --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo \
        "$APPS/patterns.openmpi" "$@" 2>/dev/null
}

fastest() { sort -g "$1" | head -n 1; }

@test "a latency-bound solver's time over TCP is predicted from shared memory to within 20%" {
    # Other work on the machine only ever adds time, so the fastest of several short runs stands for each.
    for _ in {1..7}; do
        over_tcp chatty 5000 >>exchanges
        over_tcp solver 500 >>real
        MPI=openmpi run_pattern solver 500
        jq -r '"\(.what_if.measured_seconds) \(.job)"' <<<"$REPORT" >>shared
    done
    latency=$(fastest exchanges | awk '{ printf "%.3fus", $1 / 5000 * 1e6 }')
    read -r _ job < <(fastest shared)
    result=$("$HPCRUN" report "$job" --latency "$latency" --format json | jq -c --argjson real "$(fastest real)" \
        '.what_if | {shared: .measured_seconds, predicted: .estimates[0].seconds, real: $real}')
    echo "# $result" >&3
    holds "$result" '.real > 1.25 * .shared and (.predicted / .real | . > 0.8 and . < 1.2)'
}
