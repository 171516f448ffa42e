! Rank 1 ends in the way that the argument names, while the others wait for it.
program ranks
    use mpi
    implicit none
    integer :: rank, error, number = 0
    integer, pointer :: nowhere => null()
    character(16) :: how
    call get_command_argument(1, how)
    call mpi_init(error)
    call mpi_comm_rank(mpi_comm_world, rank, error)
    if (rank == 1) then
        if (how == 'abort') call mpi_abort(mpi_comm_world, 3, error)
        if (how == 'misuse') call mpi_send(number, 1, mpi_integer, 99, 0, mpi_comm_world, error)
        if (how == 'segfault') nowhere = 1
        if (how == 'file') open (10, file='mesh.dat', status='old')
        if (how == 'deadlock') call mpi_recv(number, 1, mpi_integer, 0, 0, mpi_comm_world, &
                                             mpi_status_ignore, error)
    end if
    call mpi_barrier(mpi_comm_world, error)
    call mpi_finalize(error)
end program
