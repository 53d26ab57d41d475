#!/usr/bin/env bats
# The layouts that `hpcrun plan` gives for real machines.

setup() {
    load ../lib/common
    use_private_home "$BATS_TEST_TMPDIR"
    unset OMP_NUM_THREADS CUDA_VISIBLE_DEVICES
}

# masks MACHINE OPTIONS...: the ranks' masks, separated by blanks.
masks() {
    "$HPCRUN" plan --topology "$SHARED/topologies/$1"*.xml -N 1 --format json "${@:2}" | jq -r '[.ranks[].cpus] | join(" ")'
}

@test "every shape on every sample machine is clean" {
    need_shared
    run python3 -B "$REPO/tests/pinning/score_layouts.py" "$SHARED/yardsticks" "$HPCRUN" "$SHARED"/topologies/*.xml
    [[ $output =~ ^[0-9]+$ ]]
    ((output > 200))
}

@test "efficiency cores come last, and cores a few percent apart are one kind" {
    need_shared
    [[ $(masks raptorlake -n 6 -c 1) == "0 2 4 6 8 10" ]]
    [[ $(masks raptorlake -n 8 -c 1) == "0 2 4 6 8 10 12 13" ]]
    [[ $(masks grace -n 2 -c 30) == "0-29 30-59" ]]
}

@test "memory without CPUs is no domain, and CPUs without memory come last" {
    need_shared
    [[ $(masks knl7250 --ntasks-per-node numa | wc -w) == 4 ]]
    [[ $(masks power9 --ntasks-per-node numa) == "8-87 96-175" ]]
    [[ $(masks threadripper -n 2 -c 4) == "0-3 8-11" ]]
    [[ $(masks xeon-haswell-offline -n 1 -c 2) == 5,7 ]]
}

@test "ranks sit beside the job's GPUs, also when a cgroup has renumbered them" {
    need_shared
    [[ $(CUDA_VISIBLE_DEVICES=3,0 masks epyc9555 -n 2 -c 4) == "112-115 16-19" ]]
    [[ $(CUDA_VISIBLE_DEVICES=0,1 SLURM_STEP_GPUS=2,3 masks epyc9555 -n 2 -c 4) == "96-99 112-115" ]]
    [[ $(ROCR_VISIBLE_DEVICES=0,4 masks epyc7a53 -n 2 -c 8) == "48-55 0-7" ]]
    holds "$("$HPCRUN" plan --topology "$SHARED"/topologies/aws-*.xml -N 1 -n 8 --gpu-bind --format json)" \
        '[.ranks[].env.CUDA_VISIBLE_DEVICES] == [range(8) | tostring]'
}

@test "a file that is no topology is refused with the cure" {
    echo '<topology version="3.0"><object' >"$BATS_TEST_TMPDIR/new.xml"
    run "$HPCRUN" plan --topology "$BATS_TEST_TMPDIR/new.xml"
    ((status == 125))
    contains "$output" "--export-xml-flags v2"
    run "$HPCRUN" plan --topology "$REPO/LICENSE"
    ((status == 125 && ${#lines[@]} == 1))
    contains "$output" "lstopo FILE.xml"
}
