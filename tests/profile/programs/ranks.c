/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `ranks SECONDS`: the first rank has five times the work of the others, until all have used that
 * much CPU time together. Each prints the CPU time that it spent in MPI. */
#include <mpi.h>

#include "tests/profile/programs/work.h"

int main(int argc, char *argv[])
{
    int rank = 0;
    double in_mpi_s = 0, all_s = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    while (argc > 1 && all_s < strtod(argv[1], NULL)) {
        work(rank ? 1 : 5);
        double before_s = cpu_s(CLOCK_THREAD_CPUTIME_ID);
        MPI_Allreduce(&before_s, &all_s, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        in_mpi_s += cpu_s(CLOCK_THREAD_CPUTIME_ID) - before_s;
    }
    printf("truth %f\n", in_mpi_s);
    return MPI_Finalize();
}
