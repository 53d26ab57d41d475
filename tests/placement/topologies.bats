#!/usr/bin/env bats
# Real sites' switch trees, loaded by a real slurmctld. Their nodes are only declared, and snapshots stand for them.
bats_require_minimum_version 1.5.0
load ../lab/lab
load ../lib/fake_node

setup() {
    need_root
    need_shared
}
teardown() { lab_down; }

load_tree() {
    local nodes
    lab_folder
    { cat "$SHARED/slurm-topology/$1" && printf '\n%s\n' "SwitchName=lab Nodes=n[1-2]"; } >"$LAB/topology.conf"
    nodes=$(grep -oP '^Switch.* Nodes=\K\S+' "$SHARED/slurm-topology/$1" | paste -s -d ,)
    # No slurmd runs for them; an address spares the controller a search for each name.
    LAB_NODES=2 LAB_PLUGSTACK='' LAB_CONF="NodeName=n[1-2] CPUs=1
NodeName=$nodes State=CLOUD" lab_up
}

# judged VERDICT HOPS GROUPS NODE...
judged() {
    local node snapshots=()
    for node in "${@:4}"; do
        fake_node "$LAB/saved/$node" && fake_port mlx5_0 slots=1
        snapshots+=(--snapshot "$FAKE")
    done
    run alice "$HPCRUN" check --format json "${snapshots[@]}"
    holds "$output" ".placement | .verdict == \"$1\" and .hops == $2 and [.groups[] | length] == $3"
}

@test "a two-level tree with padded names" {
    load_tree tara-two-level-tree.conf
    judged together 1 '[2]' tara-c-00{1,4}
    judged together 3 '[3]' tara-c-005 tara-m-001 tara-dgx1-002
}

@test "uneven leaves in plain lists" {
    load_tree azure-tree.conf
    judged together 1 '[3]' hpcbench-hpc-{36,39,42}
    judged together 3 '[3]' hpcbench-hpc-{1,36,48}
}

@test "three levels with dots in the names" {
    load_tree topograph-three-level-dotted-names.conf
    judged together 3 '[2]' srv1101 srv1208
    judged far 5 '[2, 1]' srv1101 srv1208 srv2101
}

@test "trunks that no switch joins" {
    load_tree disconnected-trunks.conf
    judged together 3 '[2]' node1 node16
    judged split null '[2, 1, 1]' node1 node9 node17 node40
}

@test "four levels and 10,000 nodes" {
    load_tree four-level-10000-nodes.conf
    judged together 3 '[2]' peta10000 peta10399
    judged far 5 '[2, 1]' peta10000 peta10399 peta10400
    judged far 7 '[1, 1]' peta10000 peta19999
}
