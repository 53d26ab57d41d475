# shellcheck shell=bash
# Builds made-up nodes in the layout of a snapshot:
#
#   fake_node "$BATS_TEST_TMPDIR/n1"
#   fake_front_end eth0
#   fake_roce mlx5_2 rdma0 192.168.0.7/16 first=4    # RoCE v2 for this address is GID 7
#
# Each device's folder is complete in itself, so $FAKE/sys/class/infiniband can be mounted alone.

# fake_node DIR: starts a node; the other functions add to the latest, which is $FAKE.
fake_node() {
    FAKE=$1
    mkdir -p "$FAKE"/sys/class/{infiniband,net} "$FAKE/proc/net"
    printf 'Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n' >"$FAKE/proc/net/route"
}

# fake_files FOLDER NAME=TEXT...: a file with no text is left out.
fake_files() {
    local entry
    [[ -d $1 ]] || mkdir -p "$1"
    for entry in "${@:2}"; do [[ -z ${entry#*=} ]] || echo "${entry#*=}" >"$1/${entry%%=*}"; done
}

# fake_interface NAME [type=bridge|vlan|bond|vxlan|veth] [speed=MBITS] [state=down]; without a type it is a card.
fake_interface() {
    local type='' speed=25000 state=up "${@:2}"
    local folder=$FAKE/sys/class/net/$1 devtype=${type#veth}
    fake_files "$folder" operstate="$state" type=1 speed="$speed" uevent="${devtype:+DEVTYPE=$devtype}"
    [[ -n $type ]] || fake_files "$folder/device" numa_node=0
}

# fake_route INTERFACE A.B.C.D/LENGTH [via=GATEWAY] [metric=N]
fake_route() {
    local via=0.0.0.0 metric=0 net gate "${@:3}"
    local mask=$((0xffffffff << (32 - ${2#*/}) & 0xffffffff))
    IFS=. read -ra net <<<"${2%/*}"
    IFS=. read -ra gate <<<"$via"
    mask=$((mask >> 24 | mask >> 8 & 0xff00 | mask << 8 & 0xff0000 | mask << 24 & 0xff000000))
    printf '%s\t%08X\t%02X%02X%02X%02X\t0001\t0\t0\t%d\t%08X\t0\t0\t0\n' "$1" \
        $(((net[0] | net[1] << 8 | net[2] << 16 | net[3] << 24) & mask)) \
        "${gate[3]}" "${gate[2]}" "${gate[1]}" "${gate[0]}" "$metric" "$mask" >>"$FAKE/proc/net/route"
}

# fake_front_end NAME [OPTIONS OF fake_interface]: an interface in 198.51.100.0/24 with the default route.
fake_front_end() {
    fake_interface "$@"
    fake_route "$1" 0.0.0.0/0 via=198.51.100.1
    fake_route "$1" 198.51.100.0/24
}

# fake_port DEVICE [link=InfiniBand|Ethernet|Unknown] [driver=NAME] [pci=VENDOR:ID] [rate=GBITS] [numa=N] [port=N]
#           [state='1: DOWN'] [node_type='4: RNIC'] [netdev=NAME] [pkeys='0x800b 0x7fff'] [sm_lid=0x1] [slots=N]
fake_port() {
    local link=InfiniBand driver=mlx5_core pci=15b3:101b rate=100 numa=0 port=1 state='4: ACTIVE' node_type='1: CA' \
        netdev='' pkeys=0xffff sm_lid=0x1 slots=16 slot pkey "${@:2}"
    local device=$FAKE/sys/class/infiniband/$1
    local folder=$device/ports/$port
    mkdir -p "$device/device/net/$netdev" "$folder"/{gids,gid_attrs/{types,ndevs},pkeys,counters}
    fake_files "$device" node_type="$node_type"
    fake_files "$device/device" vendor="0x${pci%:*}" device="0x${pci#*:}" numa_node="$numa"
    [[ -z $driver ]] || ln -sfn "../../../../bus/pci/drivers/$driver" "$device/device/driver"
    fake_files "$folder" state="$state" phys_state='5: LinkUp' link_layer="$link" rate="${rate:+$rate Gb/sec (4X EDR)}" \
        sm_lid="$sm_lid" counters/port_{xmit,rcv}_{data,packets}=0
    slot=0
    for pkey in $pkeys; do
        echo "$pkey" >"$folder/pkeys/$slot"
        slot=$((slot + 1))
    done
    for ((slot = 0; slot < slots; slot++)); do echo 0000:0000:0000:0000:0000:0000:0000:0000 >"$folder/gids/$slot"; done
    [[ $link == Ethernet ]] || echo fe80:0000:0000:0000:0015:5dff:fd33:0002 >"$folder/gids/0"
}

# fake_gid DEVICE INDEX ADDRESS v1|v2 INTERFACE: ADDRESS is IPv4, or IPv6 as the kernel would spell it.
fake_gid() {
    local gid=$3 type='RoCE v2' part
    if [[ $gid != *:* ]]; then
        IFS=. read -ra part <<<"$gid"
        printf -v gid '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x' "${part[@]}"
    fi
    [[ $4 == v2 ]] || type='IB/RoCE v1'
    fake_files "$FAKE/sys/class/infiniband/$1/ports/1" "gids/$2=$gid" "gid_attrs/types/$2=$type" "gid_attrs/ndevs/$2=$5"
}

# fake_address DEVICE INDEX ADDRESS[/LENGTH] INTERFACE: RoCE v1 at INDEX and v2 after it; with a length, a route too.
fake_address() {
    fake_gid "$1" "$2" "${3%/*}" v1 "$4"
    fake_gid "$1" $(($2 + 1)) "${3%/*}" v2 "$4"
    [[ $3 != */* ]] || fake_route "$4" "$3"
}

# fake_roce DEVICE INTERFACE ADDRESS/LENGTH|none [first=SLOT] [OPTIONS OF fake_port]: the usual table from slot
# `first`, which puts the address's RoCE v2 entry at first + 3.
fake_roce() {
    local first=0 rate=100 "${@:4}"
    fake_port "$1" link=Ethernet netdev="$2" "${@:4}"
    fake_interface "$2" speed=$((rate * 1000))
    fake_address "$1" "$first" fe80:0000:0000:0000:021a:2bff:fe3c:4d5e "$2"
    [[ $3 == none ]] || fake_address "$1" $((first + 2)) "$3" "$2"
}

# fake_cloud oci|azure|gcp|aws SHAPE. For snapshots only: a live node with these DMI strings asks for metadata.
fake_cloud() {
    local dmi=$FAKE/sys/class/dmi/id metadata=$FAKE/metadata
    case $1 in
    oci)
        fake_files "$dmi" chassis_asset_tag=OracleCloud.com
        fake_files "$metadata/opc/v2/instance" index="{\"shape\": \"$2\"}"
        ;;
    azure)
        fake_files "$dmi" chassis_asset_tag=7783-7084-3265-9085-8269-3286-77
        fake_files "$metadata/metadata/instance" compute="{\"vmSize\": \"$2\"}"
        ;;
    gcp)
        fake_files "$dmi" product_name='Google Compute Engine'
        fake_files "$metadata/computeMetadata/v1/instance" machine-type="projects/1/machineTypes/$2"
        ;;
    aws)
        fake_files "$dmi" sys_vendor='Amazon EC2' board_asset_tag=i-0123456789abcdef0 product_name="$2"
        fake_files "$metadata/latest/meta-data" instance-type="$2"
        ;;
    esac
}
