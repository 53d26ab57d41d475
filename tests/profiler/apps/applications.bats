#!/usr/bin/env bats
# Real applications give the same results with a record as without.
# shellcheck disable=SC2154,SC2016
bats_require_minimum_version 1.5.0
load ../profiler

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

@test "Quantum ESPRESSO" {
    write_silicon_input 12
    bare=$(mpirun.openmpi -n 2 --oversubscribe pw.x -in silicon.in </dev/null | grep 'total energy  *=')
    contains "$bare" '!'
    [[ $(hpcrun -n 2 pw.x -in silicon.in | grep 'total energy  *=') == "$bare" ]]
    holds "$(report)" '.complete and .communication_share > 0 and .steps[0].calls.MPI_Alltoall.count > 100'
}

@test "HPCC" {
    write_hpcc_input 300
    results() { grep -E '^(Success|HPL_(Rnorm|Xnorm|Anorm).|PTRANS_residual|MPIRandomAccess(_LCG)?_Errors)=' hpccoutf.txt && rm hpccoutf.txt; }
    mpirun.openmpi -n 2 --oversubscribe hpcc </dev/null
    bare=$(results)
    contains "$bare" Success=1
    hpcrun -n 2 hpcc
    [[ $(results) == "$bare" ]]
    holds "$(report)" '.complete and .communication_share > 0 and .steps[0].calls.MPI_Sendrecv.count > 100'
}
