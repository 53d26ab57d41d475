#!/usr/bin/env bats
# Each call counts once, with its bytes, in any language.
# shellcheck disable=SC2154,SC2016
bats_require_minimum_version 1.5.0
load profiler

counts_every_call() {
    run -0 hpcrun -n 2 "$APPS/every_call.$1"
    expected=$(awk '{ calls[$1] += $2; bytes[$1] += $3 } END { for (name in calls) print name, calls[name], bytes[name] }' \
        expected.? | sort)
    diff <(echo "$expected") <(report | jq -r '.steps[0].calls | to_entries[] | "\(.key) \(.value.count) \(.value.bytes)"' | sort)
    # Whatever the communicator or window calls it, each rank's only peer is the other one.
    diff <(printf '1:%s\n0:%s\n' "$2" "$2") <(record_lines rank | sort | cut -f 15)
    # Two messages of 40 bytes, which is from 32 to 63.
    [[ $(record_lines call | grep MPI_Ssend | cut -f 6) == "0 0 0 0 0 0 2" ]]
    record_lines rank | awk -F '\t' '{
        for (count = split($14, kinds, "[ :]"); count > 0; count -= 2) seconds[kinds[count - 1]] = kinds[count]
        rest = $7; for (kind in seconds) if (kind != "io") rest -= seconds[kind]
        if (!(seconds["io"] > 0 && rest * rest < 1e-12)) exit 1 }'
}

@test "every kind of call counts once under Open MPI, with bytes, sizes and peers, and I/O apart" {
    counts_every_call openmpi 15:244
}

@test "every kind of call counts once under MPICH, MPI-4's too" {
    counts_every_call mpich 16:260
}

@test "mpif.h, use mpi and mpi_f08 count once each" {
    for mpi in openmpi mpich; do
        run -0 hpcrun -n 2 "$APPS/fortran_calls.$mpi"
        holds "$(report)" '.complete and (.steps[0].calls | map_values([.count, .bytes])) ==
            {MPI_Allreduce: [6, 24], MPI_Bcast: [10, 320], MPI_Barrier: [14, 0], MPI_Scan: [2, 16]}'
    done
}

@test "mpi4py is measured" {
    run -0 hpcrun --mpi openmpi -n 2 /usr/bin/python3 -c 'from mpi4py import MPI
for _ in range(5): MPI.COMM_WORLD.Bcast(bytearray(100))'
    holds "$(report)" '.complete and (.steps[0].calls.MPI_Bcast | .count == 10 and .bytes == 1000)'
}

@test "an MPI that is loaded late and privately is measured" {
    for mpi in openmpi mpich; do
        run -0 hpcrun "mpirun.$mpi" -n 2 "$GUESTS/loader" "$GUESTS/awkward.$mpi.so" plain
        holds "$(report)" '.complete and .steps[0].calls.MPI_Barrier.count == 6'
    done
}

@test "threads' calls all count, and their share stays under 1" {
    for mpi in openmpi mpich; do
        run -0 hpcrun -n 1 "$APPS/awkward.$mpi" threads
        holds "$(report)" '.steps[0] | .calls.MPI_Iprobe.count == 42000 and .calls.MPI_Irecv.count == 4 and
            (.ranks[0] | .mpi_seconds > 0.1 and .mpi_seconds <= .wall_seconds)'
    done
}

@test "the timeline is bounded, and sums to the ranks' times" {
    run -0 hpcrun -n 2 "$APPS/known_share.openmpi" steady 0.3
    sums=$(record_lines timeline | jq -R 'split("\t")[2:4] | map(split(" ") | map(tonumber) | {slices: length, sum: add})')
    holds "$(report)" '.steps[0].ranks as $ranks | ($sums[0].slices | . >= 32 and . <= 128) and
        ($sums[0].sum - ($ranks | map(.mpi_seconds) | add) | fabs) < 1e-3 and
        ($sums[1].sum - ($ranks | map(.wall_seconds) | add) | fabs) < 1e-3' --argjson sums "$sums"
}

@test "the system clock serves where the kernel does not trust the cycle counter" {
    echo "kvm-clock acpi_pm" >sources
    run -0 timeout 60 bwrap --dev-bind / / --ro-bind sources /sys/devices/system/clocksource/clocksource0/available_clocksource \
        "$HPCRUN" -n 2 "$APPS/known_share.openmpi" rare-wait 0.6
    own=$(awk '$1 == "share" && $2 == 1 { print $3 }' <<<"$output")
    holds "$(report)" '.steps[0].ranks[1] | .wall_seconds > 0.5 and (.mpi_seconds / .wall_seconds - $own | fabs) < 0.1' --argjson own "$own"
}
