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
    rm -rf "$LAB"/site/{plugstack.conf,recipes}
    : >"$LAB/site/hpcrun.toml"
}

# diagnosed CHECK STATUS PART [COMMAND PREFIX]: doctor gives that status, and PART is in its finding or its fix.
diagnosed() {
    # shellcheck disable=SC2016
    holds "$(as "${WHO:-alice}" "${@:4}" "$HPCRUN" doctor --format json)" \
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
    diagnosed plugin failed "name $PLUGIN in the plugstack line"
}

@test "a line that was meant to load the plugin, and does not, is named" {
    local line
    for line in "$PLUGIN" "optional ${PLUGIN/fabric_auto/fabric-auto}" "inlcude /etc/hpcrun/plugstack.conf"; do
        echo "$line" >"$LAB/etc/plugstack.conf"
        diagnosed plugstack failed "plugstack.conf:1 does not load the plugin: $line"
    done
    echo 'include /etc/hpcrun/plugstack.conf' >"$LAB/etc/plugstack.conf"
    diagnosed plugstack failed "which is missing or closed to you make the line \`optional $PLUGIN\`"

    echo "optional $PLUGIN" >"$LAB/site/plugstack.conf"
    diagnosed plugstack ok "/etc/hpcrun/plugstack.conf:1"
    echo 'include /etc/hpcrun/plugstack.conf default=all' >"$LAB/etc/plugstack.conf"
    diagnosed plugstack failed "move that to the end of /etc/hpcrun/plugstack.conf:1"
    printf 'include /etc/hpcrun/plugstack.conf\r\n' >"$LAB/etc/plugstack.conf"
    diagnosed plugstack failed "carriage return"
    printf '\xef\xbb\xbfinclude /etc/hpcrun/plugstack.conf\n' >"$LAB/etc/plugstack.conf"
    diagnosed plugstack failed "byte order mark"
    : >"$LAB/etc/plugstack.conf"
    diagnosed plugstack warning "add the line \`include /etc/hpcrun/plugstack.conf\`"
}

@test "default= must name partitions exactly" {
    local partition name
    partition=$(alice sinfo -h -o %R | head -n 1)
    echo "optional $PLUGIN default=all,$partition" >"$LAB/etc/plugstack.conf"
    diagnosed plugstack ok "default=all,$partition"
    for name in "${partition}x" "\"$partition\"" ALL; do
        echo "optional $PLUGIN default=$partition,$name" >"$LAB/etc/plugstack.conf"
        diagnosed plugstack warning "'$name', which is not a partition"
    done
}

@test "a file that only root can read fails a user's doctor, and root's warns of it" {
    local check file
    mkdir "$LAB/site/recipes" && touch "$LAB/site/recipes/site.toml"
    echo "optional $PLUGIN" >"$LAB/site/plugstack.conf"
    echo 'include /etc/hpcrun/plugstack.conf' >"$LAB/etc/plugstack.conf"
    for file in configuration: configuration:hpcrun.toml recipes:recipes recipes:recipes/site.toml plugstack:plugstack.conf; do
        check=${file%:*} file=$LAB/site/${file#*:}
        chmod go-rx "$file"
        diagnosed "$check" failed "chmod a+rX"
        WHO=root diagnosed "$check" warning "other users cannot read"
        chmod a+rX "$file"
    done
}

@test "a recipe file that is not read for its name is noticed, but not a backup" {
    mkdir "$LAB/site/recipes"
    echo '[[recipe]]' | tee "$LAB"/site/recipes/{site.toml,site.toml~,site.toml.rpmsave} >/dev/null
    diagnosed recipes ok "1 file in /etc/hpcrun/recipes"
    mv "$LAB"/site/recipes/site.{toml,conf}
    diagnosed recipes warning "site.conf is not read"
}

@test "a plugin of another installation is noticed" {
    mkdir "$LAB/other" && cp -r "$BUILD"/{bin,lib} "$LAB/other/"
    echo "optional $LAB/other/lib/hpcrun/spank_fabric_auto.so" >"$LAB/etc/plugstack.conf"
    diagnosed plugin warning "another installation's hpcrun, $LAB/other/bin/hpcrun"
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
    chmod 755 "$LAB/records"
    diagnosed records failed "install -d -o root -m 1777"
    WHO=root diagnosed records warning "users cannot make their folders"
    echo "record-dir = '$LAB/records'" >"$LAB/site/hpcrun.toml"
    WHO=root diagnosed records warning "write site-record-dir"
    echo "record-dir = '~/records'" >"$LAB/site/hpcrun.toml"
    diagnosed records ok alice/records
}

@test "in a job, a low memlock limit, a setting that names no port and a fabric that is down are failures" {
    fake_node "$BATS_TEST_TMPDIR/up" && fake_port mlx5_0
    cp -a "$FAKE/sys/class/infiniband/." "$LAB/nodes/n1/infiniband/"
    diagnosed memlock failed LimitMEMLOCK=infinity srun -w n1 prlimit --memlock=65536
    echo 'devices = ["mlx5_7"]' >"$LAB/site/hpcrun.toml"
    diagnosed fabric failed "would be stopped" srun -w n1
    diagnosed fabric warning "names nothing on this node" srun -w n2
    echo 'fabric = "infiniband"' >"$LAB/site/hpcrun.toml"
    diagnosed fabric ok infiniband srun -w n1
    diagnosed fabric warning "would be stopped: the fabric is set to infiniband" srun -w n2
    : >"$LAB/site/hpcrun.toml"
    echo '1: DOWN' >"$LAB/nodes/n1/infiniband/mlx5_0/ports/1/state"
    diagnosed fabric failed mlx5_0:1 srun -w n1
}
