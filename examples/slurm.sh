#!/bin/bash
# Spreads a scan over 16 GPUs, and carries on after the time limit:
#     sbatch slurm.sh scan.ini /scratch/scan.nx
# Add your site's partition and account. docs/large.md says which file systems can take the output.
#SBATCH --job-name=syrisc
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

scene=${1:?usage: sbatch slurm.sh SCENE OUTPUT}
output=${2:?usage: sbatch slurm.sh SCENE OUTPUT}

# Every rank sees its node's four GPUs and takes one by its local rank. With nothing to resume, --resume starts afresh.
srun --mpi=pmix --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    syrisc run "$scene" -o "$output" --resume &
step=$!

# A minute before the limit, stop the ranks and queue the job again.
carry_on() {
    kill -TERM "$step"
    wait "$step" || scontrol requeue "$SLURM_JOB_ID"
    exit
}
trap carry_on USR1
wait "$step"
