#!/usr/bin/env bats
# The record on disk.
# shellcheck disable=SC2154,SC2016
bats_require_minimum_version 1.5.0
load profiler

@test "a step leaves one private file a node, with no argument or variable of the user's" {
    TOKEN=hunter2 run -0 hpcrun mpirun.openmpi -n 2 -x KEY=hunter2 sh -c 'exec "$0" plain' "$APPS/awkward.openmpi" hunter2
    [[ $(find "$XDG_STATE_HOME" -name '*.record' | wc -l) == 1 ]]
    [[ -z $(find "$XDG_STATE_HOME/hpcrun" -perm /077) ]]
    run -1 grep -r hunter2 "$XDG_STATE_HOME"
}

@test "jobs that run at once keep their own records" {
    jobs=()
    for _ in 1 2 3; do
        hpcrun -n 1 "$APPS/awkward.mpich" plain 3>&- &
        jobs+=($!)
    done
    wait "${jobs[@]}"
    folders=("$XDG_STATE_HOME"/hpcrun/*@*)
    ((${#folders[@]} == 3))
    for folder in "${folders[@]}"; do
        holds "$("$HPCRUN" report "$folder" --format json)" '.complete and .steps[0].calls.MPI_Barrier.count == 3'
    done
}

@test "a record of format 1 is read, also with fields and lines that a later version adds" {
    cp -r "$BATS_TEST_DIRNAME/format-1" records
    for _ in as-written extended; do
        holds "$("$HPCRUN" report 812_3 --record-dir records --format json)" '.job == "815" and .complete and
            .communication_share == 0.25 and .steps[0].calls.MPI_Allreduce.bytes == 32000 and
            [.steps[0].ranks[] | [.host, .cpus]] == [["n1", "0-3"], ["n2", "4-7"]]'
        sed -i 's/^rank.*/&\tnew field\nenergy\t12/' records/*/*.record
    done
}

@test "a lost node or a damaged file leaves the others' data, and the file is named" {
    cp -r "$BATS_TEST_DIRNAME/format-1" records
    truncate -s 200 records/*/0@n2.record
    holds "$("$HPCRUN" report --record-dir records --format json)" '(.complete | not) and
        (.damaged[0] | contains("0@n2.record")) and .steps[0].ranks[0].mpi_seconds == 2'
    rm records/*/0@n2.record
    holds "$("$HPCRUN" report --record-dir records --format json)" '(.complete | not) and .communication_share == 0.2'
}

@test "in another user's folder, only that user's files count, under that user's name" {
    need_root
    cp -r "$BATS_TEST_DIRNAME/format-1" records
    chown nobody records/* records/*/0@n1.record
    holds "$("$HPCRUN" report --record-dir records --format json)" '.user == "nobody" and
        (.damaged[0] | contains("does not belong"))'
}
