# shellcheck shell=bash disable=SC2016
# A plan and a run of tests/apps/masks.cpp in one form: a line a rank, with each of its threads' masks.

CPU_LISTS='def cpus: [split(",")[] | split("-") | map(tonumber) | range(.[0]; .[-1] + 1)];'

# From `hpcrun plan --format json`. A thread that is not pinned has the rank's mask, and there is one for each CPU.
planned_masks() {
    jq -r "$CPU_LISTS"'
        .ranks[] | if .env.OMP_PLACES then [.env.OMP_PLACES | scan("[0-9][0-9,]*")] else [.cpus as $all | .cpus | cpus[] | $all] end
        | map(cpus | join(",")) | join(" ")'
}

# seen_masks HOST: from the program's output.
seen_masks() {
    jq -Rrn --arg host "$1" "$CPU_LISTS"'
        [inputs | split(" ") | select(.[0] == "rank" and .[2] == $host)] | sort_by(.[1] | tonumber)[]
        | .[3:] | map(cpus | join(",")) | join(" ")'
}
