#!/usr/bin/env bats
# Each way in which an MPI's defaults fail on real verbs devices, and hpcrun curing it with no flags.
# The ports' counters are the judge: UCX sends a few packets even when the data takes TCP.
# shellcheck disable=SC2016

setup_file() {
    load guest
    guest_start
}

setup() {
    load guest
    guest 'unplug; site_file'
}

teardown_file() { guest_stop; }

# launch bare|hpcrun openmpi|mpich [NAME=VALUE...]: one rank on each node, exchanging 400 messages. A bare launch gets
# the settings that Soft-RoCE itself needs, so that only the fault under test can make it fail.
launch() {
    GUEST_SECONDS=300 run guest 'line=(env "${@:3}")
        if [[ $1 == bare ]]; then line+=(env UCX_UD_VERBS_ETH_DGID_CHECK=n FI_UNIVERSE_SIZE=16); else line+=("$HPCRUN"); fi
        if [[ $2 == mpich ]]; then line+=("${MPICH_MPIRUN[@]}"); else line+=("${OPEN_MPIRUN[@]}"); fi
        counting nb_1 on na "${line[@]}" "$APPS/traffic.$2" exchange' "$@"
    [[ $output =~ status=([0-9]+)\ packets=([0-9]+) ]]
    ended=${BASH_REMATCH[1]} packets=${BASH_REMATCH[2]}
}

used_rdma() { ((ended == 0 && packets >= 200)) && contains "$output" 'exchanged among 2 ranks'; }
used_tcp() { ((ended == 0 && packets < 100)) && contains "$output" 'exchanged among 2 ranks'; }
failed() { ((ended != 0 && ended != 127 && packets < 200)) && lacks "$output" 'exchanged'; }

@test "Debian's Open MPI takes TCP without a word; under hpcrun it takes RDMA, and the record has the counters" {
    guest 'cable 1 10.5.0.1/24 10.5.0.2/24'
    launch bare openmpi
    used_tcp
    launch hpcrun openmpi
    used_rdma
    contains "$output" 'roce na_1:1 (GID 1)'
    holds "$(guest '"$HPCRUN" report --format json')" '[.. | objects | select(.name? == "nb_1:1") | .received_packets] | max >= 200'
}

@test "UCX that is allowed but not forced" {
    guest 'cable 1 10.5.0.1/24 10.5.0.2/24'
    launch bare openmpi OMPI_MCA_pml=^cm
    used_tcp
    launch hpcrun openmpi OMPI_MCA_pml=^cm
    used_rdma
}

@test "a first device that is up but unconnected, over UCX" {
    guest 'dead_end na 0; dead_end nb 0; cable 1 10.5.0.1/24 10.5.0.2/24'
    launch bare mpich UCX_TLS=rc,self timeout -k 2 25
    failed
    launch hpcrun mpich
    used_rdma
}

@test "a first device that is up but unconnected, over libfabric" {
    guest 'dead_end na 0 10.8.0.1/24; dead_end nb 0 10.9.0.2/24; cable 1 10.5.0.1/24 10.5.0.2/24'
    launch bare openmpi OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi 'FI_PROVIDER=verbs;ofi_rxm' timeout -k 2 25
    failed
    launch hpcrun openmpi OMPI_MCA_mtl=ofi
    used_rdma
}

@test "an unroutable address before the fabric's" {
    guest 'cable 1 10.8.0.1/24 10.9.0.2/24; ip address add 10.5.0.1/24 dev a1; ip address add 10.5.0.2/24 dev b1'
    launch bare mpich UCX_TLS=rc,self timeout -k 2 25
    failed
    launch hpcrun mpich
    used_rdma
}

@test "a fabric on a VLAN, at another index on each node" {
    guest 'cable 1 10.8.0.1/24 10.9.0.2/24; ip address add 10.7.0.2/32 dev b1; vlan a1 10.5.0.1/24; vlan b1 10.5.0.2/24'
    launch bare mpich UCX_TLS=rc,self timeout -k 2 25
    failed
    launch hpcrun mpich
    used_rdma
}

@test "a low soft limit on locked memory is raised, and a low hard one stops the step" {
    guest 'cable 1 10.5.0.1/24 10.5.0.2/24'
    local limited=(setpriv --bounding-set -ipc_lock prlimit)
    launch bare mpich timeout -k 2 15 "${limited[@]}" --memlock=65536:unlimited
    failed
    launch hpcrun mpich "${limited[@]}" --memlock=65536:unlimited
    used_rdma
    launch hpcrun mpich "${limited[@]}" --memlock=65536:65536
    failed
    contains "$output" 'LimitMEMLOCK=infinity'
}

@test "an empty GID slot silently gives TCP; under hpcrun it stops the step and names the right one" {
    guest 'cable 1 10.5.0.1/24 10.5.0.2/24'
    launch bare mpich UCX_IB_GID_INDEX=9
    used_tcp
    launch hpcrun mpich UCX_IB_GID_INDEX=9
    failed
    contains "$output" 'UCX_IB_GID_INDEX=1'
}

@test "ports that the library cannot open stop the step, and --fabric tcp is the way out" {
    guest 'cable 1 10.5.0.1/24 10.5.0.2/24; rm /run/n[ab].dev/uverbs*'
    launch hpcrun mpich
    failed
    contains "$output" 'UCX in /'
    contains "$output" '--fabric tcp'
    launch hpcrun mpich HPCRUN_FABRIC=tcp
    used_tcp
}

@test "the library is asked once, again when the GID changes, and not when the check is off" {
    guest 'cable 1 10.5.0.1/24 10.5.0.2/24; rm -rf /var/tmp/hpcrun-*'
    ask() { guest 'eval "$1"; on na "$HPCRUN" plan --format sh "$APPS/traffic.mpich"' "$1"; }
    ask ''
    ask 'rm /run/na.dev/uverbs*; rdma link delete nb_1'
    run ask 'ip address flush dev a1; ip address add 10.5.0.3/24 dev a1'
    ((status == 125))
    ask 'site_file "library-check = false"'
}

@test "a plan for a fresh snapshot equals the plan for the node" {
    guest 'cable 1 10.5.0.1/24 10.5.0.2/24; vlan a1 10.6.0.1/24; on na "$HPCRUN" snapshot /tmp/na
        diff <(on na "$HPCRUN" plan --mpi openmpi) <("$HPCRUN" plan --mpi openmpi --snapshot /tmp/na)'
}
