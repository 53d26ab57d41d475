#!/usr/bin/env bats
# `hpcrun doctor` on a real verbs device.

setup_file() {
    load guest
    guest_start
}

teardown_file() { guest_stop; }

setup() { load guest; }

@test "doctor passes the MPIs on PATH while the port opens, and fails them once it does not" {
    # shellcheck disable=SC2016
    local doctor='on na "$HPCRUN" doctor --format json; true'
    holds "$(guest "cable 1 10.5.0.1/24 10.5.0.2/24; $doctor")" \
        '.sound and any(.checks[]; .check == "libraries" and .status != "skipped")'
    holds "$(guest "rm -rf /run/na.dev/uverbs* /var/tmp/hpcrun-cache-*; $doctor")" '.sound == false'
}
