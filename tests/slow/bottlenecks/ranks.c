/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MPI ranks that wait in different ways. `ranks HOW SECONDS` runs until rank 0 has used that much
 * CPU time. A deadlock never ends. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile double sink;

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void compute(long millions)
{
    for (long i = 0; i < millions * 1000000; i++)
        sink += 0.5;
}

int main(int argc, char **argv)
{
    int rank, size, more = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *how = argv[1];
    printf("rank %d of %d\n", rank, size);
    fflush(stdout);
    if (strcmp(how, "deadlock") == 0)
        MPI_Recv(&more, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    while (more) {
        if (strcmp(how, "even") == 0 || (strcmp(how, "uneven") == 0 && rank == size - 1))
            compute(200);
        for (int i = 0; i < (strcmp(how, "messages") == 0 ? 1000 : 1); i++)
            MPI_Barrier(MPI_COMM_WORLD);
        more = cpu_seconds() < strtod(argv[2], NULL);
        MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
