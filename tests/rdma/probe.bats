#!/usr/bin/env bats
# hpcrun probe on real verbs devices. The emulator's figures mean nothing, so the ports' counters are the judge.
# shellcheck disable=SC2016
bats_require_minimum_version 1.5.0
load guest

setup_file() {
    guest_start
    # The first device of each node leads nowhere, so only the planned settings can work.
    guest 'dead_end na 0; dead_end nb 0; cable 1 10.5.0.1/24 10.5.0.2/24'
    guest 'mkdir /etc/hpcrun; echo check-timeout = 100 >/etc/hpcrun/hpcrun.toml'
}
teardown_file() { guest_stop; }

probe_through() {
    run -0 guest 'counting nb_1 on na "$HPCRUN" probe --library "$1" "${MPICH_MPIRUN[@]}"' "$1"
    contains "$output" "2 nodes on roce"
    [[ $output =~ na\ -\ nb\ +[0-9.]+\ us.*status=0\ packets=([0-9]+) ]]
    ((BASH_REMATCH[1] > 200))
}

@test "probe measures over RoCE through UCX" {
    probe_through ucx
}

@test "probe measures over RoCE through libfabric" {
    probe_through libfabric
}
