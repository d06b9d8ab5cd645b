"""This process's rank in an MPI or Slurm job."""

import os

RANK_VARIABLES = (
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "SLURM_PROCID",
)


def get_mpi_rank() -> str | None:
    return next(
        (os.environ[name] for name in RANK_VARIABLES if os.environ.get(name, "").isdigit()), None
    )
