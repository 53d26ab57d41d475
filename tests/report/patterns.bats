#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2034
# Real MPI programs get the right class and findings.
load reports

setup() { setup_reports; }

@test "a sweep with only barriers is embarrassingly parallel and healthy" {
    finds_exactly '[]' sweep
    is_class embarrassing
    holds "$REPORT" '.needs_fabric == false'
    contains "$(<said)" "embarrassingly parallel"
}

@test "reductions that each rank keeps to itself couple nothing" {
    run_pattern private-sums
    is_class embarrassing
}

@test "a final gather is loose and healthy" {
    finds_exactly '[]' gather
    is_class loose
}

@test "a burst of broadcasts and a long wait in the final gather are loose" {
    run_pattern setup-then-gather
    is_class loose
}

@test "a manager that waits all the time is loose and healthy" {
    finds_exactly '[]' manager
    is_class loose
    holds "$REPORT" '.communication_share > 0.4 and .steps[0].managers == [0]'
}

@test "a manager that polls and sleeps is loose, with one worker or three" {
    for RANKS in 2 4; do
        run_pattern polling-manager
        is_class loose
    done
}

@test "a slow solver is tight and healthy under both MPIs, and says so in four lines" {
    for MPI in mpich openmpi; do
        finds_exactly '[]' halo
        is_class tight
    done
    run "$HPCRUN" report
    for part in "Class:    Tightly coupled." Evidence: Implies: Open: "Load balance" MPI_Sendrecv "an estimate"; do
        contains "$output" "$part"
    done
}

@test "a solver that polls for its messages is tight" {
    run_pattern polling-halo
    is_class tight
}

@test "persistent sends count by their own sizes, and persistent receives not at all" {
    for MPI in mpich openmpi; do
        run_pattern persistent-halo 10
        holds "$REPORT" '.steps[0] | .message_sizes == [{from_bytes: 1024, count: 160}] and
            (.calls | .MPI_Startall.count == 20 and .MPI_Start.count == 160 and .MPI_Startall.bytes == 163840)'
    done
}

@test "many small messages are latency-bound" {
    run_pattern chatty
    finds latency-bound
    holds "$REPORT" 'all(.findings[]; .kind != "bandwidth-bound")'
}

@test "large messages are bandwidth-bound" {
    run_pattern bulky
    finds bandwidth-bound
    holds "$REPORT" 'all(.findings[]; .kind != "latency-bound")'
}

@test "imbalance is named as such, with the slow rank, and not blamed on the network" {
    finds_exactly '["imbalance"]' imbalance
    holds "$REPORT" '.findings[0].evidence | startswith("Rank 0 ")'
    holds "$REPORT" '.steps[0].load_balance | . > 0.5 and . < 0.75'
}

@test "ranks that work in turn are found waiting" {
    finds_exactly '["waiting"]' in-turn
}

@test "blocking all-to-alls between computations get a bound on what overlap could gain" {
    run_pattern transpose
    finds blocking-collectives
    holds "$REPORT" '.seconds as $all | .findings[] | select(.kind == "blocking-collectives") |
        .seconds < $all / 2 and (.next_step | contains("cannot see whether they are independent"))'
}

@test "time in MPI-IO is a finding, and no communication" {
    run_pattern writer
    finds io
    is_class embarrassing
}

@test "2 ms of work and 30 messages a step cost 4% at 3 us and 31% at 30 us" {
    run_pattern thirty-messages
    # Against the 0.08 s of work that the program does, since a busy machine adds waiting.
    holds "$REPORT" '[.what_if.estimates[].network_seconds | . / (. + 0.08) * 100 | round] == [4, 31]'
    run "$HPCRUN" report --latency 30us --bandwidth 25Gb/s
    [[ $output =~ as\ asked\ +30\ us\ +25\ Gb/s ]]
}

@test "ranks that the user bound to one CPU are flagged" {
    run timeout 60 "$HPCRUN" mpirun.mpich -n 2 -bind-to user:0,0 "$APPS/patterns.mpich" gather
    contains "$output" "WARNING: Ranks shared CPUs"
}

@test "another MPI's launcher, which starts one-rank jobs, is an alarm" {
    run timeout 60 "$HPCRUN" mpirun.mpich -n 2 "$APPS/patterns.openmpi" gather
    contains "$output" "WARNING: Each of the 2 ranks ran alone"
    holds "$("$HPCRUN" report --format json)" '.coupling == null and .findings[0].kind == "ran-alone"'
}

@test "after an abort the report names the call that each rank was in" {
    run timeout 60 "$HPCRUN" -n 2 "$APPS/patterns.mpich" abort
    contains "$output" "the record is incomplete"
    run "$HPCRUN" report
    contains "$output" "Ended in MPI_Allreduce: rank 1."
    holds "$("$HPCRUN" report --format json)" '.complete == false and .findings == [] and .needs_fabric == null'
}

@test "a job without MPI has no share, and few closing lines" {
    run "$HPCRUN" -n 2 true
    ((${#lines[@]} <= 3))
    holds "$("$HPCRUN" report --format json)" '.communication_share == null and .what_if == null and .findings == []'
}
