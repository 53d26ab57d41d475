#!/bin/bash
# What choosing ports and variables costs, beyond starting hpcrun and planning for a node that has no port.
# shellcheck source=../lib/bench.bash
source "$(dirname "$0")/../lib/bench.bash"
# shellcheck source=../lib/fake_node.bash
source "$REPO/tests/lib/fake_node.bash"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
use_private_home "$scratch"

# node NAME PORTS SLOTS
node() {
    local port
    fake_node "$scratch/$1"
    fake_front_end eth0
    for ((port = 0; port < $2; port++)); do
        fake_roce "mlx5_$port" "rdma$port" "10.0.$port.5/16" slots="$3" numa=$((port % 2))
    done
}
node none 0 0
node short 16 16
node long 16 1024
plan="$HPCRUN plan -N 2 --mpi openmpi:4.1.4 --format sh --snapshot $scratch"

read -r start none short long < <(paired_ms "${ROUNDS:-31}" "$HPCRUN --version" "$plan/none" "$plan/short" "$plan/long")
target "plan for a node without RDMA / starting hpcrun" "$(calc "$none / $start")" max 2 "$none ms, $start ms"
target "plan for 16 ports / for none" "$(calc "$short / $none")" max 2.5 "$short ms, $none ms"
target "plan with 1024 GID slots a port / with 16" "$(calc "$long / $short")" max 1.1 "$long ms, $short ms"
finish_bench
