#!/usr/bin/env bats
# Which ports, GIDs and interfaces `hpcrun plan` chooses.
# shellcheck disable=SC2016

setup() {
    load plan
    start_node
}

@test "ports that are down, unmanaged or without an address are left out, each with its reason" {
    fake_port ib_down state='1: DOWN'
    fake_port ib_new state='2: INIT'
    fake_roce bare eth1 none
    fake_roce apipa eth2 169.254.3.4/16
    fake_roce good eth3 10.0.0.5/24 rate=25
    chooses 'roce good=3'
    holds "$(plan)" '.fabric.left_out | join(";") | test("apipa.*no IP.*bare.*no IP.*ib_down.*is down.*subnet manager")'
}

@test "with every port down the step takes TCP, and says so" {
    fake_front_end eth0
    fake_port mlx5_0 state='1: DOWN'
    holds "$(plan --mpi mpich)" '.fabric.kind == "tcp" and .stop == null and (.notices[0] | test("mlx5_0:1.*down"))'
}

@test "the driver and the link layer decide the kind, never the name" {
    local wanted options
    while read -r wanted options; do
        fake_node "$wanted"
        # shellcheck disable=SC2086
        fake_port hfi1_0 $options
        chooses "$wanted hfi1_0"
    done <<<'infiniband driver=mlx5_core
        efa driver=efa link=Unknown'
    fake_node opa
    fake_port mlx5_0 driver=hfi1
    chooses 'omnipath mlx5_0'
    fake_node unlinked
    fake_port hfi1_0 driver=
    chooses 'omnipath hfi1_0'
}

@test "Intel's RDMA is Cloud RDMA under idpf, iWARP as an RNIC, and otherwise RoCE" {
    fake_roce irdma0 eth1 10.0.0.5/24 driver=idpf pci=8086:1452
    chooses 'cloud-rdma irdma0=3'
    fake_roce irdma0 eth1 10.0.0.5/24 driver=ice pci=8086:1592
    chooses 'roce irdma0=3'
    fake_roce irdma0 eth1 10.0.0.5/24 driver=ice pci=8086:1592 node_type='4: RNIC'
    chooses 'iwarp irdma0=0'
}

@test "Slingshot is found outside the verbs tree, and beats a slower RoCE card" {
    fake_files "$FAKE/sys/class/cxi/cxi0/device" vendor=0x17db device=0x0501
    fake_roce mlx5_0 eth0 10.0.0.5/24 rate=25
    chooses 'slingshot cxi0'
}

@test "MANA is no fabric anywhere, nor is Ethernet on Azure" {
    fake_roce rocep1 eth1 10.0.0.5/24 driver=mana
    chooses tcp
    fake_roce mlx5_0 eth2 10.0.1.5/24
    fake_cloud azure Standard_D64s_v5
    holds "$(plan --mpi mpich)" '.fabric.kind == "tcp" and .notices == []'
}

@test "InfiniBand comes first, then the fastest, then not the default route" {
    fake_roce slow eth1 10.0.1.5/24 rate=25
    fake_roce front eth0 198.51.100.7/24
    fake_route eth0 0.0.0.0/0 via=198.51.100.1
    chooses 'roce front=3'
    fake_roce fabric eth2 10.0.2.5/24
    fake_route eth2 0.0.0.0/0 via=10.0.2.1 metric=200
    chooses 'roce fabric=3'
    fake_port old rate=40
    chooses 'infiniband old'
    chooses 'roce fabric=3' --fabric roce
}

@test "the site's devices or subnet come before everything else" {
    fake_port ib
    fake_roce one eth1 10.0.1.5/24 rate=25
    fake_roce two eth2 10.0.2.5/24
    site 'devices = "one"'
    chooses 'roce one=3'
    site 'devices = "eth2"'
    chooses 'roce two=3'
    site 'subnet = "10.0.1.0/24"'
    chooses 'roce one=3'
}

@test "a site's choice that this node cannot follow stops MPI on several nodes only" {
    fake_roce one eth1 10.0.1.5/24
    for line in 'devices = "mlx5_7"' 'subnet = "10.9.0.0/16"' 'fabric = "infiniband"'; do
        site "$line"
        run plan --mpi openmpi
        ((status == 125))
        contains "$output" 'one:1'
        contains "$output" '--fabric tcp'
        plan --mpi openmpi -N 1
        plan --mpi openmpi --fabric tcp
        OMPI_MCA_btl=self,tcp UCX_NET_DEVICES=absent:1 plan --mpi openmpi
    done
}

@test "a kind that is named must be present" {
    fake_roce one eth1 10.0.1.5/24
    run plan --fabric infiniband
    ((status == 125))
    contains "$output" '--fabric roce'
}

@test "on OCI the shape names the ports, and a lone default-route port is tcp" {
    fake_cloud oci BM.Optimized3.36
    fake_roce mlx5_0 eth0 198.51.100.7/24 rate=200
    fake_route eth0 0.0.0.0/0 via=198.51.100.1
    chooses tcp
    fake_roce mlx5_1 eth1 10.0.1.5/24 rate=200
    fake_roce mlx5_2 rdma0 192.168.0.7/16
    chooses 'roce mlx5_2=3'
    fake_files "$FAKE/sys/class/infiniband/mlx5_2/ports/1" state='1: DOWN'
    chooses tcp
}

@test "a cloud's settings hold for its unlisted shapes, and for renamed devices" {
    fake_roce rocep1 eth0 198.51.100.7/24 rate=200
    fake_route eth0 0.0.0.0/0 via=198.51.100.1
    fake_roce rocep2 rdma0 192.168.0.7/16
    fake_roce rocep3 eth1 198.51.100.8/24 rate=200
    for shape in BM.HPC.E9.512 BM.Optimized3.36; do
        fake_cloud oci $shape
        sets openmpi UCX_NET_DEVICES=rocep2:1 UCX_IB_TRAFFIC_CLASS=105 NCCL_IB_TC=41
    done
}

@test "the GID is found behind holes and hundreds of slots" {
    fake_roce mlx5_0 eth1 none slots=256
    fake_address mlx5_0 200 10.0.0.5/24 eth1
    chooses 'roce mlx5_0=201'
}

@test "overlays, bridges, unrouted addresses and the front end lose to the fabric's address" {
    fake_roce mlx5_0 bond0 none slots=64
    fake_interface vx type=vxlan
    fake_address mlx5_0 2 10.9.0.5/24 vx
    chooses tcp
    fake_address mlx5_0 4 10.8.0.5/32 bond0
    fake_interface br0 type=bridge
    fake_address mlx5_0 6 10.7.0.5/24 br0
    chooses 'roce mlx5_0=7'
    fake_address mlx5_0 8 198.51.100.7/24 bond0
    fake_route bond0 0.0.0.0/0 via=198.51.100.1
    chooses 'roce mlx5_0=9'
    fake_address mlx5_0 40 10.6.0.5/24 bond0
    chooses 'roce mlx5_0=41'
}

@test "a VLAN beats its parent, unless the site says otherwise" {
    fake_roce mlx5_0 eth1 10.0.0.5/24 slots=64
    fake_interface eth1.7 type=vlan
    fake_address mlx5_0 50 10.7.0.5/24 eth1.7
    chooses 'roce mlx5_0=51'
    site 'subnet = "10.0.0.0/24"'
    chooses 'roce mlx5_0=3'
    site 'devices = "eth1"'
    chooses 'roce mlx5_0=3'
}

@test "two equally good addresses give the first, and a notice" {
    fake_roce mlx5_0 eth1 10.0.0.5/24
    fake_address mlx5_0 4 10.1.0.5/24 eth1
    holds "$(plan)" '.fabric.ports[0].gid_index == 3 and (.notices[0] | test("10.1.0.0/24.*subnet"))'
}

@test "IPv6 and RoCE v1 serve where there is nothing better" {
    fake_roce mlx4_0 eth1 none
    fake_gid mlx4_0 2 10.0.0.5 v1 eth1
    chooses 'roce mlx4_0=2'
    fake_node ipv6
    fake_roce bnxt eth1 fd00:0001:0000:0000:0000:0000:0000:0012
    chooses 'roce bnxt=3'
    fake_address bnxt 6 10.0.0.5/24 eth1
    chooses 'roce bnxt=7'
}

@test "a card that this process may not open gives way to one that it may" {
    fake_port mlx5_0
    fake_port mlx5_1
    fake_files "$FAKE/sys/class/infiniband_verbs/uverbs0" ibdev=mlx5_0
    fake_files "$FAKE/sys/class/infiniband_verbs/uverbs1" ibdev=mlx5_1
    fake_files "$FAKE/dev/infiniband" uverbs1=x
    chooses 'infiniband mlx5_1'
}

@test "TCP keeps off bridges, overlays, containers' ends, slaves and slower cards" {
    fake_front_end eth0 speed=1000
    local number=0 entry
    for entry in 'docker0 type=bridge' 'flannel.1 type=vxlan' 'cali1 type=veth' 'eth1 state=down'; do
        # shellcheck disable=SC2086
        fake_interface $entry
        fake_route "${entry% *}" "10.$((number++)).0.0/24"
    done
    fake_interface slave
    sets openmpi OMPI_MCA_btl_tcp_if_include=eth0 UCX_NET_DEVICES=eth0
    fake_interface bond0 type=bond
    fake_route bond0 10.8.0.0/24
    sets openmpi OMPI_MCA_btl_tcp_if_include=bond0
    site 'subnet = "198.51.100.0/24"'
    sets openmpi OMPI_MCA_btl_tcp_if_include=eth0
}

@test "on a cloud TCP keeps off the RDMA network, which may be what splits the nodes" {
    fake_front_end eth0
    fake_roce mlx5_2 rdma0 192.168.0.7/16
    PLAN_OPTIONS=--fabric=tcp sets openmpi OMPI_MCA_btl_tcp_if_include=rdma0
    for cloud in gcp azure oci; do
        fake_cloud "$cloud" any
        PLAN_OPTIONS=--fabric=tcp sets openmpi OMPI_MCA_btl_tcp_if_include=eth0 UCX_NET_DEVICES=eth0
    done
    site 'devices = "rdma0"'
    PLAN_OPTIONS=--fabric=tcp sets openmpi OMPI_MCA_btl_tcp_if_include=rdma0
}

@test "a bridge or a veth that holds the default route does carry TCP" {
    fake_interface virbr0 type=bridge
    fake_route virbr0 192.168.122.0/24
    fake_interface eno1
    fake_front_end br0 type=bridge
    sets openmpi OMPI_MCA_btl_tcp_if_include=br0
}

@test "rails in one subnet narrow to each rank's nearest, by NUMA node and not by name" {
    with_cpus 2 2 2
    fake_roce mlx5_0 r0 10.0.0.5/16 numa=2
    fake_roce mlx5_1 r1 10.0.1.5/16 numa=0 first=2
    holds "$(plan --topology cpus.xml --ntasks-per-node 4 --mpi openmpi)" '.env as $node | [.ranks[] | $node + .env] |
        map("\(.UCX_NET_DEVICES) \(.UCX_IB_GID_INDEX)") == ["mlx5_1:1 5", "mlx5_1:1 5", "mlx5_0:1 3", "mlx5_0:1 3"] and
        all(.NCCL_IB_HCA == "=mlx5_0:1,mlx5_1:1" and .NCCL_IB_GID_INDEX == null)'
}

@test "rails in separate subnets are the same four for every rank, until they are known to be routed" {
    with_cpus 2 1 2
    for rail in 0 1 2 3 4 5; do fake_roce "mlx5_$rail" "r$rail" "10.$((5 - rail)).0.5/24" numa=$((rail / 3)); done
    local devices='.env as $node | [.ranks[] | ($node + .env).UCX_NET_DEVICES | gsub("mlx5_|:1"; "")]'
    local step=(--topology cpus.xml --ntasks-per-node 2 --mpi openmpi)
    holds "$(plan "${step[@]}")" "(.env.NCCL_IB_HCA | split(\",\") | length) == 6 and ($devices) == [\"5,4,3,2\", \"5,4,3,2\"]"
    site 'routed-rails = true'
    holds "$(plan "${step[@]}")" "($devices) == [\"0,1,2\", \"3,4,5\"]"
    site ''
    for rail in 0 1 2 3 4 5; do fake_route "r$rail" 10.0.0.0/8 via="10.$((5 - rail)).0.1"; done
    holds "$(plan "${step[@]}")" "($devices) == [\"0,1,2\", \"3,4,5\"]"
}

@test "InfiniBand rails narrow only under one subnet manager" {
    with_cpus 2 1 2
    fake_port mlx5_0 numa=0
    fake_port mlx5_1 numa=1
    local step=(--topology cpus.xml --ntasks-per-node 2 --mpi openmpi)
    holds "$(plan "${step[@]}")" '.ranks[1].env | .UCX_NET_DEVICES == "mlx5_1:1" and .HCOLL_MAIN_IB == "mlx5_1:1"'
    fake_port mlx5_1 numa=1 sm_lid=0x7
    holds "$(plan "${step[@]}")" 'all(.ranks[]; .env == {}) and .env.UCX_NET_DEVICES == "mlx5_0:1,mlx5_1:1"'
}

@test "rails that disagree on the index get none, and a subnet filter if UCX would go wrong" {
    fake_roce mlx5_0 r0 10.0.0.5/24
    fake_roce mlx5_1 r1 10.1.0.5/24 first=2
    sets openmpi UCX_NET_DEVICES=mlx5_0:1,mlx5_1:1 UCX_IB_GID_INDEX UCX_IB_ROCE_SUBNETS NCCL_IB_GID_INDEX
    fake_interface vx type=vxlan
    fake_address mlx5_1 0 172.16.0.5/24 vx
    sets openmpi UCX_IB_GID_INDEX UCX_IB_ROCE_SUBNETS=10.0.0.0/24,10.1.0.0/24 NCCL_IB_ADDR_RANGE=10.0.0.0/15
    fake_address mlx5_1 0 10.1.0.5 vx
    sets openmpi UCX_NET_DEVICES=mlx5_0:1 UCX_IB_GID_INDEX=3 UCX_IB_ROCE_SUBNETS
}
