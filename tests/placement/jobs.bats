#!/usr/bin/env bats
# Requeueing, a cloud, rank order, launchers outside Slurm, and the probe on a throttled node.
bats_require_minimum_version 1.5.0
load ../lab/lab
load nodes

setup_file() {
    lab_folder
    printf 'SwitchName=%s\n' 'odd Nodes=n1,n3' 'even Nodes=n2,n4' 'spine Switches=odd,even' >"$LAB/topology.conf"
    lab_up
}
teardown_file() { lab_down; }

setup() {
    need_root
    rm -rf "$LAB"/nodes/*/dmi/id
    site_settings
    take_ports_away
}

requeueing() { batch "srun $RANK" --fabric-auto=mpi=openmpi,on-refusal=requeue --open-mode=append "$@"; }

@test "a requeued job ends up on good nodes" {
    cut_off n2
    requeueing -N 3
    contains "$output" "Requeueing the job without n2 (attempt 1 of 3)"
    ((status == 0))
    [[ $(job_field "$JOB" NodeList) == "n[1,3-4]" && $(job_field "$JOB" Restarts) == 1 ]]
    eventually 20 all_nodes_idle
}

@test "requeueing is bounded" {
    for node in 1 2 3 4; do give_port "n$node" pkeys="0x800$node 0x7fff"; done
    site_settings 'max-requeues = 1'
    requeueing -N 2
    contains "$output" "it has been requeued 1 time, and max-requeues is 1"
    ((status == 75))
}

@test "a job that could not start again, or must not, fails instead and says why" {
    cut_off n2
    requeueing -N 4
    contains "$output" "only 3 other nodes"
    requeueing -w 'n[1-3]'
    contains "$output" "--nodelist asks for n2"
    requeueing -w 'n[1-3]' --no-requeue
    contains "$output" "may not be requeued"
    ((status == 75))
}

@test "on Azure each node asks its own metadata service once, and two placement groups are refused" {
    site_settings 'metadata-endpoint = "http://127.0.0.1:8080"' 'metadata-timeout = 10'
    for node in 1 2 3; do
        give_port "n$node" slots=1
        fake_files "$LAB/service$node/metadata/instance" compute="{\"placementGroupId\": \"g-$((node / 3))\"}"
        on_node "n$node" setsid -f socat TCP-LISTEN:8080,bind=127.0.0.1,fork \
            EXEC:"$REPO/tests/placement/metadata-mock azure $LAB/service$node" &>/dev/null 3>&- 4>&-
        eventually 10 on_node "n$node" bash -c 'ss -Hltn sport = 8080 | grep -q .'
        fake_files "$LAB/nodes/n$node/dmi/id" chassis_asset_tag=7783-7084-3265-9085-8269-3286-77
    done
    batch "srun -N 2 -w n1,n2 $RANK && srun $RANK" --fabric-auto=mpi=openmpi -w 'n[1-3]'
    contains "$output" "ran on n2"
    contains "$output" "g-0 on n[1-2]; g-1 on n3"
    contains "$output" "singlePlacementGroup"
    ((status == 75 && $(wc -l <"$LAB/service2/requests") == 1))
}

@test "order=switch gives neighbouring ranks one switch" {
    run -0 alice salloc --quiet -N 4 "$HPCRUN" check
    contains "$output" "--order=switch"
    run -0 alice salloc --quiet -N 4 "$HPCRUN" --mpi openmpi --order=switch srun "$RANK"
    contains "$output" "rank 1 ran on n3"
    contains "$output" "rank 2 ran on n2"
}

@test "outside Slurm, check and probe go through either MPI's launcher" {
    # Stands in for ssh: enters the node's namespaces.
    cat >"$LAB/enter" <<EOF
#!/bin/bash
while [[ \$1 == -* ]]; do shift; done
exec nsenter --target "\$(<$LAB/run/\$1)" --net --mount --uts --ipc bash -c "\${*:2}"
EOF
    chmod +x "$LAB/enter"
    for launcher in "mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent $LAB/enter --host n1:2,n2:2,n3:2" \
        "mpirun.mpich -launcher ssh -launcher-exec $LAB/enter -hosts n1:2,n2:2,n3:2"; do
        read -ra line <<<"$launcher"
        cut_off n3
        run -75 as root "$HPCRUN" check --format json "${line[@]}" -n 6 ./solver
        holds "$output" '.placement.groups == [["n1", "n2"], ["n3"]]'
        run -75 as root "$HPCRUN" --mpi openmpi "${line[@]}" -n 6 "$RANK"
        contains "$output" "0x0021 on n3"
        run -0 --separate-stderr as root "$HPCRUN" probe --fabric tcp --rounds 1 --format json "${line[@]}"
        holds "$output" '(.hosts | sort) == ["n1", "n2", "n3"] and .between_nodes.bytes_per_second > 0'
    done
}

@test "a node that never answers is named, and gives unknown" {
    cut_off
    site_settings 'check-timeout = 6'
    submit "until [[ -e check-now ]]; do sleep 0.05; done; $HPCRUN check --format json >checked; touch checked.done" -N 4
    eventually 20 test -e "$LAB/home/alice/slurm-$JOB.out"
    signal_slurmd STOP n4
    touch "$LAB/home/alice/check-now"
    run eventually 30 test -e "$LAB/home/alice/checked.done"
    signal_slurmd CONT n4
    holds "$(<"$LAB/home/alice/checked")" '.placement | .verdict == "unknown" and .silent == ["n4"]'
    eventually 30 all_nodes_idle
}

@test "probe names the node that is throttled" {
    on_node n3 tc qdisc add dev eth0 root tbf rate 40mbit burst 32kb latency 50ms
    run -0 --separate-stderr alice salloc --quiet -N 4 "$HPCRUN" probe --format json
    on_node n3 tc qdisc del dev eth0 root
    # On a busy machine, the wait for a CPU can make one more node slow.
    holds "$output" '[.outliers[].host] | any(. == "n3") and length <= 2'
    holds "$output" '.rounds <= 5 and .between_nodes.bytes_per_second > 1e7'
    # Only what n3 sends is throttled, to 5 MB/s.
    holds "$output" '.pairs[] | select(.hosts == ["n3", "n4"])
        | .bytes_per_second_there < 6e6 and .bytes_per_second_back > 2 * .bytes_per_second_there'
}

@test "probe goes on without a node that never answers" {
    site_settings 'check-timeout = 6'
    submit "until [[ -e go ]]; do sleep 0.05; done; $HPCRUN probe --format json >probed; touch probed.done" -w 'n[1-3]'
    eventually 20 test -e "$LAB/home/alice/slurm-$JOB.out"
    signal_slurmd STOP n3
    touch "$LAB/home/alice/go"
    run eventually 40 test -e "$LAB/home/alice/probed.done"
    signal_slurmd CONT n3
    holds "$(<"$LAB/home/alice/probed")" '.silent == ["n3"] and .between_nodes.bytes_per_second > 0'
    eventually 30 all_nodes_idle
}
