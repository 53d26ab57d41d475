#!/usr/bin/env bats
# Each rank's share against the program's own timing, in runs of two seconds.
# shellcheck disable=SC2154,SC2016
bats_require_minimum_version 1.5.0
load ../profiler

# Another process that takes a rank's CPU between two calls spoils a run, so each case has three tries.
within() {
    local points=$1 case=$2 mpi own
    for mpi in openmpi mpich; do
        for try in 1 2 3; do
            own=$(hpcrun -n 2 "$APPS/known_share.$mpi" "$case" 2 | sort | jq -sR '[scan("share . (\\S+)")[0] | tonumber]')
            errors=$(report | jq -c '[.steps[0].ranks[] | 100 * (.mpi_seconds / .wall_seconds - $own[.rank])]' --argjson own "$own")
            echo "$case under $mpi, try $try: $errors points"
            holds "$errors" "length == 2 and all(fabs <= $points)" && continue 2
        done
        return 1
    done
}

@test "steady steps" { within 1 steady; }
@test "a polling loop" { within 1 polling; }
@test "a rare long wait among many cheap calls" { within 1 rare-wait; }
@test "a spin on MPI_Iprobe" { within 2 spin; }
@test "bursts of calls between short pieces of work" { within 2 bursts; }
@test "one long wait among fast reductions" { within 2 long-wait; }
@test "many brief waits among fast reductions" { within 2 brief-waits; }
@test "one large message among small ones" { within 2 large-message; }
@test "probes that move a large message" { within 2 probes-move-message; }
