#!/usr/bin/env bats
# `hpcrun doctor` against a running Slurm. Clients read plugstack.conf anew each time, so one lab serves all.

setup_file() {
    load lab
    LAB_NODES=2 LAB_PLUGSTACK='' lab_up
}

teardown_file() {
    load lab
    lab_down
}

setup() {
    load lab
    load ../lib/fake_node
    need_root
    : >"$LAB/etc/plugstack.conf"
    : >"$LAB/site/hpcrun.toml"
}

# diagnosed CHECK STATUS PART [COMMAND PREFIX]: doctor gives that status, and PART is in its finding or its fix.
diagnosed() {
    # shellcheck disable=SC2016
    holds "$(alice "${@:4}" "$HPCRUN" doctor --format json)" \
        'any(.checks[]; .check == $check and (.status | test($status)) and (.finding + " " + .fix | contains($part)))' \
        --arg check "$1" --arg status "$2" --arg part "$3"
}

@test "the plugstack entry is found through includes, and the plugin loads" {
    diagnosed plugstack warning "add the line \`optional $PLUGIN\`"
    mkdir "$LAB/etc/more"
    echo 'include more/*.conf' >"$LAB/etc/plugstack.conf"
    printf '# ours\noptional %s timeout=5 # why\n' "$PLUGIN" >"$LAB/etc/more/hpcrun.conf"
    diagnosed plugstack ok "more/hpcrun.conf:2"
    # A build tree that is not root's earns a warning.
    diagnosed plugin 'ok|warning' ""
    alice "$HPCRUN" doctor
}

@test "each fault of the plugstack line is named" {
    echo "required $PLUGIN" >"$LAB/etc/plugstack.conf"
    diagnosed plugstack warning "write \`optional\`"
    echo "optional $PLUGIN defualt=all" >"$LAB/etc/plugstack.conf"
    diagnosed plugstack failed "'defualt=all'"
    printf 'optional %s\r\n' "$PLUGIN" >"$LAB/etc/plugstack.conf"
    diagnosed plugstack failed "carriage return"
    echo "optional /absent/spank_fabric_auto.so" >"$LAB/etc/plugstack.conf"
    diagnosed plugin failed "is missing"
}

@test "a plugin of another Slurm release is a failure, even where it stops every sbatch" {
    gcc -shared -x c -o "$LAB/spank_fabric_auto.so" - <<<'const char plugin_name[] = "fabric_auto",
        plugin_type[] = "spank"; const unsigned plugin_version = 20 << 16 | 2 << 8;'
    echo "required $LAB/spank_fabric_auto.so" >"$LAB/etc/plugstack.conf"
    diagnosed plugin failed "was built for Slurm 20.02, but this node runs"
}

@test "a site record folder must keep users apart" {
    echo "site-record-dir = '$LAB/records'" >"$LAB/site/hpcrun.toml"
    install -d -m 777 "$LAB/records"
    diagnosed records failed "install -d -o root -m 1777"
    chmod 1777 "$LAB/records"
    diagnosed records ok "$LAB/records/"
}

@test "in a job, a low memlock limit and a fabric that is down are failures" {
    fake_node "$BATS_TEST_TMPDIR/up" && fake_port mlx5_0
    cp -a "$FAKE/sys/class/infiniband/." "$LAB/nodes/n1/infiniband/"
    diagnosed memlock failed LimitMEMLOCK=infinity srun -w n1 prlimit --memlock=65536
    echo '1: DOWN' >"$LAB/nodes/n1/infiniband/mlx5_0/ports/1/state"
    diagnosed fabric failed mlx5_0:1 srun -w n1
}
