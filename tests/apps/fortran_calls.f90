! Calls MPI through each of the three Fortran bindings: 3 reductions, 5 broadcasts, then 7 barriers and a scan.
subroutine through_header()
    implicit none
    include 'mpif.h'
    integer :: round, failure, mine, total
    mine = 1
    do round = 1, 3
        call MPI_Allreduce(mine, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, failure)
    end do
end subroutine

subroutine through_module()
    use mpi
    implicit none
    integer :: round, failure
    double precision :: values(4)
    values = 0
    do round = 1, 5
        call MPI_Bcast(values, 4, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, failure)
    end do
end subroutine

program fortran_calls
    use mpi_f08
    implicit none
    integer :: round, values(2)
    call MPI_Init()
    call through_header()
    call through_module()
    do round = 1, 7
        call MPI_Barrier(MPI_COMM_WORLD)
    end do
    values = 1
    call MPI_Scan(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call MPI_Finalize()
end program
