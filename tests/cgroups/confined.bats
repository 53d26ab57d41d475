#!/usr/bin/env bats
# shellcheck disable=SC2016
bats_require_minimum_version 1.5.0
load ../lab/lab

setup_file() { lab_up; }
teardown_file() { lab_down; }

setup() {
    need_root
    [[ ${LAB_CGROUPS:-} ]] || skip "needs cgroup v1"
}

@test "the agent lives in its step's cgroups, and a confined rank is pinned inside them" {
    run -0 alice srun --fabric-auto -n1 bash -c 'grep -hE "freezer|cpuset" /proc/$(pgrep -x hpcrun)/cgroup'
    [[ $(grep -c '/job_[0-9]*/step_0' <<<"$output") == 2 ]]
    holds "$(report_json)" '.complete and (.steps[0].ranks[0].cpus | test("^[0-9]+$"))'
}
