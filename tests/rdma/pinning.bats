#!/usr/bin/env bats
# On two sockets of two cores of two threads, the masks that ranks and their threads really have equal the plan.

setup_file() {
    load guest
    guest_start numa
}

teardown_file() { guest_stop; }

setup() {
    load guest
    load ../pinning/masks
}

# equals_plan MPI EXPECTED OPTION...: the guest is a workstation, so each launch fills its four cores.
equals_plan() {
    # shellcheck disable=SC2016
    output=$(guest 'on na "$HPCRUN" plan -N 1 --format json "$@"' "${@:3}" | planned_masks)
    [[ ${output//$'\n'/; } == "$2" ]]
    # shellcheck disable=SC2016
    diff - <(guest 'on na "$HPCRUN" "${@:2}" "$APPS/masks.$1"' "$1" "${@:3}" | seen_masks na) <<<"$output"
}

@test "Open MPI: a rank a socket, with pinned threads on cores of their own" {
    equals_plan openmpi "0 2; 4 6" -n 2 -c 2 --pin threads
}

@test "Open MPI: a rank a core keeps its sibling" {
    equals_plan openmpi "0,1 0,1; 2,3 2,3; 4,5 4,5; 6,7 6,7" -n 4
}

@test "MPICH: a rank a socket, with threads free within it" {
    equals_plan mpich "0,2 0,2; 4,6 4,6" -n 2 -c 2
}

@test "MPICH: siblings are used once the cores run out" {
    equals_plan mpich "0 1 2; 4 5 6" -n 2 -c 3 --pin threads
}
