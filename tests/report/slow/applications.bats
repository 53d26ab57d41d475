#!/usr/bin/env bats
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

# The estimate from a run over shared memory, over the time that the solver really takes over TCP.
predicted_over_real() {
    local latency real
    # The latency is that of one small exchange, measured by a program that does nothing else.
    latency=$(over_tcp chatty 40000 | awk '{ printf "%.3fus", $1 / 40000 * 1e6 }')
    real=$(over_tcp solver)
    MPI=openmpi run_pattern solver
    "$HPCRUN" report --latency "$latency" --format json | jq --argjson real "$real" '.what_if |
        if $real < 1.25 * .measured_seconds then 0 else .estimates[0].seconds / $real end'
}

@test "a latency-bound solver's time over TCP is predicted from shared memory to within 20%" {
    # Three runs must all meet the same machine, which other work on it can spoil.
    for _ in 1 2 3 4 5; do
        ratio=$(predicted_over_real)
        echo "# predicted over real: $ratio" >&3
        holds "$ratio" '. > 0.8 and . < 1.2' && return
    done
    false
}
