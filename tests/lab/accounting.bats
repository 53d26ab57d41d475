#!/usr/bin/env bats
# Reports on a real cluster: the site's record folder, and findings that take several nodes.
load lab
load ../lib/fake_node

setup_file() {
    ((EUID == 0)) || return 0
    lab_folder
    install -d -m 1777 "$LAB/records"
    install -d "$LAB/site"
    echo "site-record-dir = '$LAB/records'" >"$LAB/site/hpcrun.toml"
    lab_up
}
teardown_file() { lab_down; }
setup() { need_root; }

@test "root sees every user's jobs, and users neither read nor replace each other's" {
    batch "srun $APPS/patterns.openmpi gather" --fabric-auto -N 2
    alices=$JOB
    LAB_USER=bob batch "srun $APPS/patterns.openmpi sweep" --fabric-auto -N 2

    holds "$(as root "$HPCRUN" jobs --format json)" '[.jobs[] | [.user, .coupling]] == [["alice", "loose"], ["bob", "embarrassing"]]'
    holds "$(as root "$HPCRUN" report "$alices" --format json)" '.user == "alice"'
    holds "$(as bob "$HPCRUN" jobs --format json)" '[.jobs[].user] == ["bob"]'
    run as bob "$HPCRUN" report "$alices"
    ((status == 125))
    folder=$LAB/records/$(alice id -u)
    for attempt in "ls $folder" "touch $folder/x" "mv $folder $LAB/records/taken"; do
        run as bob sh -c "$attempt"
        ((status != 0))
    done

    # A record that claims to be alice's is still bob's.
    as bob "$BUILD/made-up-jobs" "$LAB/records/$(as bob id -u)" many 1
    holds "$(as root "$HPCRUN" jobs --format json --program solver)" '[.jobs[].user] == ["bob"]'
    # Nor does one with her job's id, newer and open to all, stand in for hers.
    as bob "$BUILD/made-up-jobs" "$LAB/home/bob/forged" named "$alices"
    as bob sh -c "cd $LAB/records/\$(id -u) && cp -r ~/forged/* $alices@9999999999 && chmod -R a+rX ."
    holds "$(LAB_USER=alice report_json "$alices")" '.user == "alice" and .coupling == "loose"'
}

@test "a running job has a report, and a cancelled one says where its ranks were" {
    submit "srun $APPS/patterns.openmpi stuck" --fabric-auto -N 2
    eventually 60 grep -qs started "$LAB/home/alice/slurm-$JOB.out"
    is_in_state() { report_json "$JOB" 2>/dev/null | jq -e --arg state "$1" '.state == $state' >/dev/null; }
    eventually 70 is_in_state running
    alice scancel "$JOB"
    eventually 30 is_in_state incomplete
    contains "$(alice "$HPCRUN" report "$JOB")" "Ended in MPI_Allreduce: rank 1."
}

@test "a ring dealt out cyclically is told to use blocks, and one in blocks is not" {
    batch "for layout in cyclic block; do srun -m \$layout $APPS/patterns.openmpi bulky; done" --fabric-auto -N 2 -n 4 -O
    holds "$(report_json "$JOB")" '[.findings[] | select(.kind == "off-node-traffic") |
        [.step, (.next_step | contains("--distribution=block"))]] == [[1, true]]'
}

@test "traffic that passes an InfiniBand port by is reported" {
    for node in n3 n4; do
        fake_node "$BATS_TEST_TMPDIR/$node"
        fake_port mlx5_0
        cp -a "$FAKE/sys/class/infiniband/." "$LAB/nodes/$node/infiniband/"
    done
    echo "library-check = false" >>"$LAB/site/hpcrun.toml"
    batch "srun --mpi=pmix $APPS/patterns.openmpi chatty 200" --fabric-auto=observe -w n3,n4
    contains "$output" "WARNING: Traffic between nodes missed the infiniband fabric"
    holds "$(report_json "$JOB")" 'any(.findings[]; .kind == "tcp-fallback")'
}
