/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An MPI program whose first rank holds three times what the others do. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char *argv[])
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    size_t bytes = (size_t)(rank == 0 ? 150 : 50) << 20;
    char *data = malloc(bytes);
    if (!data)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    memset(data, 1, bytes);
    MPI_Bcast(data, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
    sleep(3);
    free(data);
    return MPI_Finalize();
}
