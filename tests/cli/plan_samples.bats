#!/usr/bin/env bats
# `hpcrun plan` on the sample nodes and public captures, which are kept outside the repository.

setup() {
    load ../lib/common
    need_shared
    use_private_home "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR" || return
}

plan_for_capture() {
    mkdir "$1" && tar -xzf "$SHARED/sysfs/$1.tar.gz" -C "$1" --exclude='*sys/devices/system*' --exclude='*cpuset*'
    "$HPCRUN" plan --snapshot "$1" -N 2 --mpi openmpi:4.1.4 --format json
}

@test "every sample node gives its expected ports and variables" {
    tar -xzf "$SHARED/cases.tar.gz" cases/nodes cases/expected.json
    local node mpi plan checked=0
    while read -r node mpi; do
        plan=$("$HPCRUN" plan --snapshot "cases/nodes/$node" -N 2 --ntasks-per-node 36 --mpi "$mpi" --format json \
            --topology "$SHARED/topologies/xeon-broadwell-omnipath-nosmt.xml")
        # shellcheck disable=SC2016
        holds "$plan" '$all[0].nodes[$node] as $want | . as $plan | .fabric.kind == $want.kind and
            ([.fabric.ports[] | {(.device): .gid_index}] | add // {}) == $want.ports and (.ranks | length) == 36 and
            all(.ranks[] | $plan.env + .env; . as $env | all($want.env[$mpi] // {} | to_entries[]; $env[.key] == .value))' \
            --slurpfile all cases/expected.json --arg node "$node" --arg mpi "$mpi"
        checked=$((checked + 1))
    done < <(jq -r '.nodes | to_entries[] | "\(.key) \(.value.env // {"openmpi:4.1.4": 0} | keys[])"' cases/expected.json)
    ((checked >= 11))
}

@test "eight NDR ports win over the RoCE bond, and a rank gets four" {
    holds "$(plan_for_capture h100-8ndr-ib-plus-roce-bond)" '.fabric.kind == "infiniband" and
        (.fabric.ports | length) == 8 and .env.UCX_NET_DEVICES == "mlx5_0:1,mlx5_1:1,mlx5_4:1,mlx5_5:1"'
}

@test "with no driver link, hfi1_0 is not taken for InfiniBand" {
    holds "$(plan_for_capture procfs-hfi1-mlx4-mlx5)" '.env.UCX_NET_DEVICES == "mlx4_0:1,mlx4_0:2"'
}

@test "a dangling device link and old empty GID slots do no harm" {
    holds "$(plan_for_capture sandybridge-mlx4-fdr-full)" '[.fabric.ports[] | .device, .gid_index] == ["mlx4_0", null]'
}

@test "TrueScale is InfiniBand, through PSM" {
    holds "$(plan_for_capture westmere-4socket-qib-qdr-full)" '.fabric.kind == "infiniband" and .env.OMPI_MCA_mtl == "psm"'
}
