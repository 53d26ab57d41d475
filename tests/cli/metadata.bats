#!/usr/bin/env bats
# The metadata client against a mock on loopback. Each test has a network namespace of its own with no route out.
bats_require_minimum_version 1.5.0
load ../lib/common
load ../lib/fake_node

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    use_private_home "$PWD"
    mkdir -p dmi/id service config/hpcrun cache
    fake_node node && fake_port mlx5_0 slots=1
    echo 'metadata-endpoint = "http://127.0.0.1:8080"' >config/hpcrun/hpcrun.toml
    export HPCRUN REPO
}

serve() { mkdir -p "$(dirname "service/$1")" && printf %s "$2" >"service/$1"; }
requests() { grep -c "$1" service/requests; }

azure() {
    CLOUD=azure
    echo 7783-7084-3265-9085-8269-3286-77 >dmi/id/chassis_asset_tag
    serve metadata/instance/compute '{"vmSize": "Standard_HB176rs_v4", "placementGroupId": "g-1", "userData": "secret"}'
}

aws() {
    CLOUD=aws
    echo i-0123456789abcdef0 >dmi/id/board_asset_tag
    serve latest/meta-data/instance-type hpc7a.96xlarge
    serve latest/meta-data/placement/availability-zone-id use2-az2
    serve latest/meta-data/placement/group-name pg1
}

# Runs a shell command on a node with these DMI strings, beside the mock unless CLOUD is empty.
# shellcheck disable=SC2016
on_cloud() {
    unshare --net --mount --pid --fork --kill-child --mount-proc bash -ec '
        ip link set lo up
        mount -t tmpfs tmpfs /sys/class
        mount --mkdir --bind dmi /sys/class/dmi
        mount --mkdir --bind node/sys/class/infiniband /sys/class/infiniband
        mount --bind cache /var/tmp
        if [[ $0 ]]; then
            socat TCP-LISTEN:8080,bind=127.0.0.1,fork,backlog=16 EXEC:"$REPO/tests/placement/metadata-mock $0 service" 2>/dev/null &
            until ss -Hltn | grep -q .; do sleep 0.01; done
        fi
        eval "$1"' "$CLOUD" "$1"
}

check() { run -0 on_cloud "${1:-} \$HPCRUN check"; }
patient() { echo 'metadata-timeout = 20' >>config/hpcrun/hpcrun.toml; }

@test "each cloud is asked with its own headers, and never through a proxy" {
    patient
    azure && check http_proxy=http://127.0.0.1:1
    contains "$output" "Azure placement group: g-1"

    CLOUD=oci && echo OracleCloud.com >dmi/id/chassis_asset_tag
    serve opc/v2/instance/index '{"shape": "BM.Optimized3.36", "instancePoolId": "pool-a"}'
    serve opc/v2/host/index '{"networkBlockId": "block-1", "rackId": "(null)"}'
    check
    contains "$output" "OCI instance pool: pool-a"
    contains "$output" "block-1"
    lacks "$output" "rack"

    CLOUD=gcp && rm dmi/id/* && echo Google Compute Engine >dmi/id/product_name
    serve computeMetadata/v1/instance/machine-type projects/1/machineTypes/h4d-highmem-192
    serve computeMetadata/v1/instance/zone projects/1/zones/us-central1-a
    serve computeMetadata/v1/instance/attributes/physical_host /aaa/bbb/ccc
    check
    contains "$output" "GCP zone: us-central1-a"
    contains "$output" "GCP block (physical_host): bbb"
    lacks "$output" "Missing evidence"

    rm dmi/id/* && aws && check
    contains "$output" "AWS placement group: pg1"
    (($(requests PUT) == 1))
}

@test "nothing is asked without a cloud's DMI strings, with the endpoint off, or for a snapshot" {
    CLOUD=azure && echo i-rack-7 >dmi/id/board_asset_tag && check
    azure && mkdir -p saved/sys/class && cp -r dmi saved/sys/class
    run -0 on_cloud "\$HPCRUN check --snapshot saved"
    echo 'metadata-endpoint = "off"' >config/hpcrun/hpcrun.toml && check
    contains "$output" "metadata-endpoint is off"
    [[ ! -e service/requests ]]
}

@test "throttling is waited out within Azure's rate limit, and a refusal is not retried" {
    patient && azure
    printf '%s\n' 429 410 >service/script && check
    contains "$output" "g-1"
    awk 'NR > 1 && $3 - last < 0.2 { exit 1 } { last = $3 } END { exit NR != 3 }' service/requests
    echo always 400 >service/script && check
    contains "$output" "HTTP status 400"
    (($(requests GET) == 4))
}

@test "a rejected AWS token is renewed" {
    patient && aws
    echo 401 >service/script && check
    lacks "$output" "Missing evidence"
    (($(requests PUT) == 2))
}

@test "an absent, oversized, malformed or slow reply removes the evidence and says why" {
    patient && azure
    CLOUD='' check
    contains "$output" "connect"
    echo flood >service/script && check
    contains "$output" "larger than 1 MiB"
    serve metadata/instance/compute '{"placementGroupId": "g-1"' && check
    contains "$output" "malformed"
    lacks "$output" "g-1"
    sed -i 's/= 20/= 0.3/' config/hpcrun/hpcrun.toml
    echo hang >service/script && check
    contains "$output" "no reply within 0.3 s"
}

@test "launches side by side ask once, and neither the cache nor a snapshot holds other fields" {
    patient && azure
    run on_cloud "for _ in 1 2 3; do \$HPCRUN plan & plans+=(\$!); done; wait \${plans[*]}"
    (($(requests GET) == 1))
    run -0 on_cloud "\$HPCRUN snapshot saved"
    grep -r g-1 cache
    grep g-1 saved/metadata/metadata/instance/compute
    run -1 grep -r secret cache saved/metadata
}
