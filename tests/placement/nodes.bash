# shellcheck shell=bash
# Gives the lab's nodes made-up InfiniBand ports.
# shellcheck source=../lib/fake_node.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lib/fake_node.bash"

# give_port NODE [OPTIONS OF fake_port]
give_port() {
    fake_node "$(mktemp -d "$LAB/fake.XXXXXX")"
    fake_port mlx5_0 "${@:2}"
    rm -rf "$LAB/nodes/$1/infiniband/"*
    cp -a "$FAKE/sys/class/infiniband/mlx5_0" "$LAB/nodes/$1/infiniband/"
}

take_ports_away() { rm -rf "$LAB"/nodes/*/infiniband/*; }

# cut_off NODE...: these get another InfiniBand partition than the lab's other nodes.
cut_off() {
    local folder key
    for folder in "$LAB"/spool/*; do
        [[ " $* " == *" ${folder##*/} "* ]] && key=0x8021 || key=0x800b
        give_port "${folder##*/}" pkeys="$key 0x7fff" slots=1
    done
}

# signal_slurmd STOP|CONT NODE
# shellcheck disable=SC2016
signal_slurmd() { on_node "$2" bash -c 'kill -s "$0" "$(<"$LAB/run/slurmd-$1.pid")"' "$1" "$2"; }

# site_settings [LINE...]: no library can open the made-up ports, so none is asked.
site_settings() { printf '%s\n' 'library-check = false' "$@" >"$LAB/site/hpcrun.toml"; }

# shellcheck disable=SC2034
RANK=$REPO/tests/placement/rank
