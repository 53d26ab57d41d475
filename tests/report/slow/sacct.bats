#!/usr/bin/env bats
# The job's summary in the accounting database, against a real slurmdbd.
load ../../lab/lab

setup_file() {
    ((EUID == 0)) || return 0
    lab_folder
    cp "$BATS_TEST_DIRNAME/start-database" "$LAB/before-slurm"
    LAB_NODES=2 LAB_CONF="AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=head
AccountingStoreFlags=job_comment" lab_up
}
teardown_file() { lab_down; }
setup() { need_root; }

stored() { alice sacct -X -n -P -j "$JOB" -o "$1"; }
is_stored() { [[ $(stored State) == COMPLETED ]]; }

@test "sacct shows the summary in the job's comment" {
    batch "srun $APPS/patterns.openmpi halo" --fabric-auto -N 2
    eventually 30 is_stored
    [[ $(stored Comment) =~ ^hpcrun:\ mpi=[0-9]+%\ coupling=tight\ fabric=tcp ]]
    [[ -z $(stored AdminComment) ]]
}

@test "the summary covers all of a job's launches" {
    batch "$HPCRUN -n 2 $APPS/patterns.openmpi sweep; $HPCRUN -n 2 $APPS/patterns.openmpi halo" -N 2
    eventually 30 is_stored
    contains "$(stored Comment)" coupling=tight
}

@test "the user's own comment stands, given at the start or while the job runs" {
    batch "srun $APPS/patterns.openmpi gather" --fabric-auto -N 2 --comment "my project"
    eventually 30 is_stored
    [[ $(stored Comment) == "my project" ]]
    batch "srun $APPS/patterns.openmpi gather; scontrol update job=\$SLURM_JOB_ID comment=late" --fabric-auto -N 2
    eventually 30 is_stored
    [[ $(stored Comment) == late ]]
}
