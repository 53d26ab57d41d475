#!/usr/bin/env bats
# Many mixed jobs from two users, with a slurmd restarted midway. SOAK_JOBS sets how many.
bats_require_minimum_version 1.5.0
load ../lab/lab

setup_file() { LAB_LIFETIME=7200 LAB_CONF=MinJobAge=7200 lab_up; }
teardown_file() { lab_down; }
setup() { need_root; }

# Each kind: its sbatch options, script, Slurm's state and exit code without us, steps, and whether it is complete.
describe_kind() {
    local solve="64 $2"
    options=() state=COMPLETED code=0:0 steps=1 complete=true solves=1
    case $1 in
    0) options=(-N2) script="srun $APPS/halo.openmpi $solve" ;;
    1) options=(-N2) script="mpirun.openmpi $APPS/halo.openmpi $solve" ;;
    2) options=(-N1 -n2) script="srun $APPS/halo.mpich $solve; $HPCRUN $APPS/halo.openmpi $solve; srun true" steps=3 solves=2 ;;
    3) options=(-N1 -n2 --array=0) script="mpirun.mpich $APPS/halo.mpich $solve" ;;
    4) options=(-N1 -n2) script="srun $APPS/halo.openmpi $solve; exit 9" state=FAILED code=9:0 ;;
    5) options=(-N1 -n1) script="srun $APPS/witness.openmpi --crash" state=FAILED code=139:0 complete=false solves=0 ;;
    6)
        options=(-N2) state=CANCELLED code='' complete=false solves=0
        script="srun $APPS/witness.openmpi --sleep=600 | { read -r _; read -r _; scancel \$SLURM_JOB_ID; cat; }"
        ;;
    7) options=(-N1 -n1 --time=1) script="srun $APPS/witness.mpich --sleep=600" state=TIMEOUT code='' complete=false solves=0 ;;
    esac
}

@test "no node drains, no result changes, no record is lost or mixed up, and nothing is left behind" {
    total=${SOAK_JOBS:-500}
    users=(alice bob)
    submitted=()
    for ((index = 0; index < total; index++)); do
        # A time-out holds its core for over a minute, so there are few.
        kind=$((index % 100 == 3 ? 7 : index % 7))
        # The number of solver steps is the job's signature, in its output and in its record.
        describe_kind $kind $((index + 1))
        LAB_USER=${users[index / 7 % 2]} submit "$script" --fabric-auto -o "slurm-$index.out" "${options[@]}"
        submitted+=("$JOB ${users[index / 7 % 2]} $kind")
    done
    queue_below() { (($(as root squeue -h | wc -l) < $1)) || { sleep 2 && false; }; }
    eventually 3000 queue_below $((total / 2))
    "$LAB_SCRIPT" restart n2
    eventually 3000 queue_below 1

    for index in "${!submitted[@]}"; do
        read -r job user kind <<<"${submitted[index]}"
        describe_kind "$kind" 0
        output=$(<"$LAB/home/$user/slurm-$index.out")
        echo "job $job of kind $kind: $output" >"$BATS_TEST_TMPDIR/last"
        facts=$(as root scontrol -o show job "$job")
        { [[ $facts == *"JobState=$state "*"ExitCode=$code"* && $(grep -c "plate, $((index + 1)) steps on 2 ranks" <<<"$output") == "$solves" ]] &&
            holds "$(LAB_USER=$user report_json "$job")" ".job == \"$job\" and .complete == $complete and (.steps | length) == $steps and
                ([.steps[].calls.MPI_Sendrecv.count | values] | add // 0) == $((4 * (index + 1) * solves))"; } ||
            { cat "$BATS_TEST_TMPDIR/last" - <<<"$facts" && return 1; }
    done
    all_nodes_idle
    run ! grep -i drain "$LAB/log/slurmctld.log"
    eventually 10 nothing_left
}
