#!/usr/bin/env bats
# hpcrun probe between the lab's nodes, over TCP.
bats_require_minimum_version 1.5.0
load lab

setup_file() { LAB_PLUGSTACK='' lab_up; }
teardown_file() { lab_down; }
setup() { need_root; }

probe() { alice salloc --quiet "${@:2}" bash -c "$HPCRUN probe --format json $1 2>progress"; }

@test "three nodes are measured pair by pair, with progress, and the figures are stored" {
    run -0 probe "" -N 3
    holds "$output" '.library == "ucx" and [.pairs[].hosts] == [["n1", "n2"], ["n1", "n3"], ["n2", "n3"]]'
    holds "$output" 'all(.pairs[]; .latency_seconds > 0 and .bytes_per_second_there > 0 and .bytes_per_second_back > 0)'
    contains "$(<"$LAB/home/alice/progress")" "round 3 of 3: 1 pair"
    grep between-nodes "$LAB/home/alice/.local/state/hpcrun/_links-tcp"
    eventually 10 nothing_left
}

@test "libfabric measures too" {
    run -0 probe "--library libfabric" -N 2
    holds "$output" '.library == "libfabric" and .rounds == 1 and .between_nodes.bytes_per_second > 0'
}

@test "a pair that cannot be measured says why, and fails the probe" {
    run -125 alice env UCX_TLS=rc salloc --quiet -N 2 "$HPCRUN" probe
    contains "$output" "no pair could be measured"
    contains "$output" "UCX"
}

@test "alone, a node is measured inside" {
    (($(nproc) > 1)) || skip "needs two cores"
    run -0 alice "$HPCRUN" probe
    contains "$output" "there is one node"
    [[ $output =~ (within\ a\ socket|between\ sockets)\ +[0-9.]+\ us\ +[0-9.]+\ MB/s ]]
}
