#!/usr/bin/env bats
# shellcheck disable=SC2016
# hpcrun scan.
load reports

setup() {
    setup_reports
    mkdir tree
}

# scanned FILTER [PATH]
scanned() { holds "$("$HPCRUN" scan --format json "${2:-tree}")" "(.calls | map_values([.count, .in_loops])) as \$calls | $1"; }

@test "C: calls count, and comments, strings, disabled code and declarations do not" {
    cat >tree/a.cpp <<'END'
int MPI_Bcast(void*, int);
// MPI_Send(a); \
   MPI_Send(b);
/* MPI_Send(c);
   MPI_Send(d); */
#if 0
#ifdef X
#endif
MPI_Send(e);
#else
#define MEET() do { MPI_Barrier(c); } while (0)
#endif
int main() {
    puts("\" MPI_Send(f) // "); char quote = '"'; long n = 1'000; MPI_Gather(x);
    puts(R"x(MPI_Send(g) )" MPI_Send(h) )x");
    for (int i = 0; i < n; ++i)
        if (i) { MPI_Allreduce
            (x); }
    my_MPI_Send(i); MPI_Allreduce(y);
}
END
    scanned '$calls == {MPI_Allreduce: [2, 1], MPI_Barrier: [1, 0], MPI_Gather: [1, 0]} and .coupling == "tight" and
        .calls.MPI_Allreduce.example == "a.cpp:17" and .kinds == {collective: 4}'
    run "$HPCRUN" scan tree
    contains "$output" "a draft"
    contains "$output" "A run under hpcrun"
}

@test "C: a name that touches a quote hides no code" {
    cat >tree/a.c <<'END'
void step() { printf("%" PRIuPTR" (bytes)", n); MPI_Allreduce(x); }
void pick() { switch (c) { case'"': MPI_Bcast(u8'"'); } long n = 0xff'ff; MPI_Gather(u8R"(MPI_Send(a)")"); }
END
    scanned '$calls | keys == ["MPI_Allreduce", "MPI_Bcast", "MPI_Gather"]'
}

@test "Fortran: any letter case, both source forms, with a BOM and CRLF" {
    printf '\xef\xbb\xbf' >tree/OLD.F
    sed 's/$/\r/' >>tree/OLD.F <<'END'
C     CALL MPI_SEND(A)
*     CALL MPI_SEND(A)
      DO 10 I = 1, N
         CALL MPI_SENDRECV(A)
   10 CONTINUE
      CALL MPI_BARRIER(C)
END
    cat >tree/new.f90 <<'END'
call Mpi_Bcast(a) ! call mpi_send(a)
print *, 'it''s ! not &
  &call mpi_send(a)'; call mpi_bcast(b)
steps: do while (more)
  call mpi_allreduce &
    (a)
end do steps
call mpi_allreduce(a)
END
    scanned '$calls == {MPI_Sendrecv: [1, 1], MPI_Barrier: [1, 0], MPI_Bcast: [2, 0], MPI_Allreduce: [2, 1]}'
}

@test "Python: mpi4py's methods count, and their everyday namesakes do not" {
    cat >tree/a.py <<'END'
from mpi4py import MPI
w = MPI.COMM_WORLD
"""
w.Allreduce(x)
"""
for task in tasks:  # w.Barrier()
    sock.send(task); plt.scatter(x, y); functools.reduce(f, xs); thread.start(); table.get(1); asyncio.gather(a)
results = w.gather(mine, root=0)
END
    scanned '$calls == {MPI_Gather: [1, 0]} and .coupling == "loose"'
    printf 'def step(self):\n    while more:\n        self.comm.Allreduce(a, b)\n' >tree/b.py
    scanned '$calls.MPI_Allreduce == [1, 1] and .coupling == "tight"'
}

@test "a manager, a single final reduction, a sweep and NCCL each get their own draft" {
    echo 'void serve() { for (;;) { MPI_Recv(t, MPI_ANY_SOURCE); MPI_Send(t); } }' >manager.c
    scanned '.coupling == "loose"' manager.c
    echo 'int main() { for (;;) { work(); } MPI_Allreduce(x); }' >sum.c
    scanned '.coupling == "loose"' sum.c
    echo 'int main() { MPI_Init(0, 0); MPI_Barrier(c); MPI_Finalize(); }' >sweep.c
    scanned '.coupling == "embarrassing"' sweep.c
    echo 'void step() { ncclAllReduce(a); }' >train.cu
    scanned '.coupling == null and .other_means == ["NCCL"]' train.cu
}

@test "a binary's imports count, its libraries' too, and the MPI's own do not" {
    for mpi in openmpi mpich; do
        scanned '.coupling == "tight" and .calls.MPI_Alltoall.count == 1 and .calls.MPI_Scan == null' "$APPS/patterns.$mpi"
    done
    scanned '.coupling == "embarrassing" and .calls == {}' /bin/true
    command -v lmp >/dev/null || skip "needs LAMMPS"
    scanned '.coupling == "tight" and .calls.MPI_Sendrecv != null' "$(command -v lmp)"
}

@test "what cannot be scanned is said, and never taken for a program without MPI" {
    run "$HPCRUN" scan absent
    ((status == 125))
    run "$HPCRUN" scan tree
    contains "$output" "no C, C++, Fortran or Python source"
    echo 'int x;' >tree/a.c
    echo 'MPI_Send(a);' | iconv -t utf-16 >tree/b.c
    mkfifo tree/pipe.c
    ln -s . tree/again
    scanned '.sources == 1 and .coupling == null and (.skipped[0] | contains("UTF-16"))'
}
