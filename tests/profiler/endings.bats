#!/usr/bin/env bats
# However a job ends, its record holds everything up to that moment.
# shellcheck disable=SC2154,SC2016
bats_require_minimum_version 1.5.0
load profiler

# ends_with CASE [CALL]: rank 0 ends that way, 0.4 s after rank 1 began to wait for it.
ends_with() {
    for mpi in openmpi mpich; do
        run ! hpcrun -n 2 "$APPS/awkward.$mpi" "$1"
        holds "$(report)" '(.complete | not) and (.steps[0] | .calls.MPI_Barrier.count == 6 and
            .calls.MPI_Recv.count == 1 and .calls.MPI_Recv.seconds > 0.2 and .ranks[0].wall_seconds >= 0.4 and
            (.ranks[1] | .stuck_in == "MPI_Recv" and .mpi_seconds / .wall_seconds > 0.8) and
            (.ranks[0].stuck_in // "") == $call)' --arg call "${2:-}"
    done
}

export OMPI_MCA_odls_base_sigkill_timeout=0

@test "MPI_Abort" { ends_with abort MPI_Abort; }
@test "a crash" { ends_with crash; }
@test "SIGKILL of a rank" { ends_with kill; }
@test "exit without MPI_Finalize" { ends_with exit; }

@test "a deadlock that the user ends" {
    for mpi in openmpi mpich; do
        rm -f hanging.?
        timeout -k 5 60 "$HPCRUN" -n 2 "$APPS/awkward.$mpi" hang >/dev/null 2>&1 3>&- &
        eventually 30 test -e hanging.0 -a -e hanging.1
        sleep 0.3
        kill -TERM $!
        wait $! || true
        holds "$(report)" '(.complete | not) and ([.steps[0].ranks[].stuck_in] == ["MPI_Recv", "MPI_Recv"])'
    done
}
