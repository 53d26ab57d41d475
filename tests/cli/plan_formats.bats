#!/usr/bin/env bats
# The forms that `hpcrun plan` prints, its options, and `hpcrun snapshot`.
bats_require_minimum_version 1.5.0

setup() {
    load plan
    start_node
}

@test "the text gives the reason for the ports and for each variable" {
    with_cpus 2 1 2
    fake_roce mlx5_2 rdma0 192.168.0.7/16 numa=1
    FORMAT=text run plan --mpi openmpi --topology cpus.xml
    contains "$output" 'GID 3 is RoCE v2 for 192.168.0.7 on rdma0'
    contains "$output" $'GID table\n  UCX_IB_GID_INDEX=3'
    contains "$output" '<mlx5_2:1>'
    holds "$(plan --mpi openmpi)" '(.env | keys) == (.reasons | keys) and all(.reasons[]; length > 10)'
}

@test "--format sh is safe to eval, whatever a device is called" {
    # shellcheck disable=SC2016
    local name='x$(touch${IFS}ran);`id`"'\'
    fake_roce "$name" rdma0 192.168.0.7/16
    eval "$(FORMAT="sh" plan --mpi mpich)"
    [[ $UCX_NET_DEVICES == "$name:1" && $FI_PROVIDER == 'verbs;ofi_rxm' && ! -e ran ]]
}

@test "--format mpirun has each launcher's own words for the variables and the pinning" {
    lstopo-no-graphics --input 'package:2 numa:1 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)' cpus.xml
    fake_roce mlx5_2 ens800f0 192.168.0.7/16
    fake_cloud oci BM.Optimized3.36
    line() { FORMAT=mpirun plan --topology cpus.xml --mpi "$1" --ntasks-per-node "$2"; }
    contains "$(line openmpi 4)" '--mca pml ucx'
    contains "$(line openmpi 4)" '-x UCX_NET_DEVICES=mlx5_2:1 --map-by ppr:4:node:PE=1 --bind-to core'
    contains "$(line intel 4)" 'mpirun -np 8 -iface ens800f0 -ppn 4 -genv FI_PROVIDER mlx'
    contains "$(line intel 4)" '-genv I_MPI_PIN_PROCESSOR_LIST 0-3'
    contains "$(line intel 2)" "-genv I_MPI_PIN_DOMAIN '[33,cc]'"
    contains "$(line mpich 2)" '-bind-to user:0+1+4+5,2+3+6+7'
    contains "$(line platform 4)" '-intra=shm -UDAPL'
    contains "$(line platform 4)" '-cpu_bind=MAP_CPU:0,1,2,3'
}

@test "the pasted line gives the ranks the CPUs of the plan" {
    local mpi cpus step
    cpus=$("$HPCRUN" plan -n 1 -c 1 --format json | jq -r '.ranks[0].cpus')
    for step in "-n 1 -c 1 --cpus $cpus" "-n 1 --cpus $(hwloc-calc --physical-output --intersect pu all | sed 's/.*,//')"; do
        for mpi in openmpi mpich; do
            # shellcheck disable=SC2086
            line=$("$HPCRUN" plan $step --format mpirun "$APPS/traffic.$mpi")
            run eval "timeout 60 ${line% *} grep Cpus_allowed_list /proc/self/status"
            [[ $output =~ :.${step##* }($|[-,]) ]]
        done
    done
}

@test "the layout follows Slurm's rules and the allocation" {
    layout() { "$HPCRUN" plan --snapshot "$FAKE" --format json "$@" | jq -r '"\(.nodes)x\(.ranks | length)"'; }
    [[ $(layout -n 4) == 1x4 && $(layout -n 7 -N 2) == 2x4 && $(layout -n 8 --ntasks-per-node 2) == 4x2 ]]
    [[ $(layout) == 2x1 && $(SLURM_JOB_NUM_NODES=3 SLURM_NTASKS=12 layout) == 3x4 ]]
    with_cpus 2 2 2
    [[ $(layout --topology cpus.xml --ntasks-per-node numa) == 2x4 ]]
}

@test "a bad option gets one message that names it" {
    with_cpus 1 1 2
    local wanted options
    while IFS='|' read -r wanted options; do
        # shellcheck disable=SC2086
        run -125 --separate-stderr "$HPCRUN" plan $options
        [[ -z $output ]]
        contains "${stderr?}" "$wanted"
    done <<<'is not a folder|--snapshot missing
holds sys/|--snapshot .
do not fit|-n 9 -N 2 --ntasks-per-node 4
1 to 8192 ranks|-n 100000
none of the|--topology cpus.xml --cpus 8-9
no program|./missing
--mpi openmpi|--format mpirun'
}

@test "a mistake in a recipe names its file and line" {
    mkdir -p copy/{bin,share} && cp "$HPCRUN" copy/bin && cp -r "$BUILD/share/hpcrun" copy/share
    local wanted text
    while IFS='|' read -r wanted text; do
        printf '[[recipe]]\n%s\n' "$text" >copy/share/hpcrun/recipes/mine.toml
        HPCRUN=copy/bin/hpcrun run -125 plan
        contains "$output" 'mine.toml:2'
        contains "$output" "$wanted"
    done <<<"Did you mean 'fabric'|when = { fabrik = 'roce' }
Did you mean 'rails'|set = { A = '{rail}' }
use one of infiniband, roce|when = { fabric = 'ib' }
mpi is never 'open-mpi'|when = { mpi = ['Intel', '!open-mpi'] }
for at most 64|when = { nodes = '>=64' }
for at most 64|when = { nodes = '<64' }
name of a variable|set = { 'A;B' = 1 }
TOML|set = {"
    printf '[[shape]]\nfabrics = "ib"\n' >copy/share/hpcrun/recipes/mine.toml
    HPCRUN=copy/bin/hpcrun run -125 plan
    contains "$output" "mine.toml:2: there is no fabric 'ib'"
    printf '\xef\xbb\xbf[[recipe]]\r\nset = { MINE = "{ranks}" }\r\n' >copy/share/hpcrun/recipes/mine.toml
    HPCRUN=copy/bin/hpcrun sets mpich MINE=2
}

@test "a plan for a fresh snapshot equals the plan for the node" {
    holds "$("$HPCRUN" snapshot --format json saved)" '.snapshot | test("^/.*/saved$")'
    diff <("$HPCRUN" plan --mpi openmpi --ntasks-per-node 2) <("$HPCRUN" plan --mpi openmpi --ntasks-per-node 2 --snapshot saved)
    run -125 "$HPCRUN" snapshot saved
    contains "$output" 'new or empty'
}

@test "a snapshot keeps the ports, and the site's recipes win" {
    need_root
    fake_roce mlx5_2 rdma0 192.168.0.7/16 first=4
    fake_roce mlx5_0 eth9 none
    mkdir -p etc/hpcrun/recipes
    printf '[[recipe]]\nset = { UCX_NET_DEVICES = "{rails},mine" }\n' >etc/hpcrun/recipes/mine.toml
    # shellcheck disable=SC2016
    unshare --mount --net bash -ec 'mount --bind "$1/sys/class" /sys/class && mount --bind etc /etc
        "$0" snapshot saved; "$0" plan --format json >live; "$0" plan --format json --snapshot saved >replayed' "$HPCRUN" "$FAKE"
    diff live replayed
    holds "$(<live)" '.env | .UCX_IB_GID_INDEX == "7" and .UCX_NET_DEVICES == "mlx5_2:1,mine"'
}
