#!/bin/sh
# srun's prolog under `hpcrun srun`. It takes no arguments of ours, and a failure here would abort the step.
[ "${SLURM_STEP_NUM_NODES:-1}" -gt 1 ] && "${0%/*}/../../bin/hpcrun" internal srun-prolog
[ -x "${HPCRUN_NEXT_PROLOG:-}" ] && exec "$HPCRUN_NEXT_PROLOG" "$@"
exit 0
