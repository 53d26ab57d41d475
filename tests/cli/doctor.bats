#!/usr/bin/env bats
# `hpcrun doctor` away from Slurm. tests/lab/doctor.bats has the rest.

setup() {
    load ../lib/common
    use_private_home "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR" || return
    mkdir nothing
}

# diagnosed CHECK STATUS PART [PATH]: doctor gives that status, and PART is in its finding or its fix.
diagnosed() {
    run env PATH="${4:-$PWD/nothing}" "$HPCRUN" doctor --format json
    # shellcheck disable=SC2016
    holds "$output" 'any(.checks[]; .check == $check and .status == $status and (.finding + " " + .fix | contains($part)))
        and all(.checks[]; (.fix != null) == (.status == "failed" or .status == "warning"))' \
        --arg check "$1" --arg status "$2" --arg part "$3"
    if [[ $2 == failed ]]; then ((status == 1)); fi
}

copy_installation() {
    mkdir prefix && cp -r "$BUILD"/{bin,lib,libexec,share} prefix/
    HPCRUN=$PWD/prefix/bin/hpcrun
}

@test "a sound installation passes with no Slurm, and nothing is written" {
    diagnosed slurm skipped "works without Slurm" "$BUILD/bin"
    ((status == 0))
    diagnosed path ok "$HPCRUN" "$BUILD/bin"
    [[ ! -e $XDG_STATE_HOME ]]
}

@test "HPCToolkit's hpcrun is noticed, whichever hides the other" {
    install -D /bin/true toolkit/hpcrun && install /bin/true toolkit/hpcstruct
    diagnosed path warning "HPCToolkit's $PWD/toolkit/hpcrun hides this hpcrun" "$PWD/toolkit:$BUILD/bin"
    diagnosed path warning "HPCToolkit's $PWD/toolkit/hpcrun is hidden" "$BUILD/bin:$PWD/toolkit"
}

@test "a missing part and a broken recipe are named" {
    copy_installation
    rm prefix/libexec/hpcrun/hpcrun-metadata
    echo '[[recipe' >>prefix/share/hpcrun/recipes/intel.toml
    diagnosed installation failed hpcrun-metadata
    diagnosed recipes failed intel.toml:
}

@test "a bad setting is one failure among the other checks" {
    mkdir -p "$XDG_CONFIG_HOME/hpcrun" && echo 'pinn = "off"' >"$XDG_CONFIG_HOME/hpcrun/hpcrun.toml"
    diagnosed configuration failed "hpcrun.toml:1: there is no setting 'pinn'"
    diagnosed records ok "$XDG_STATE_HOME/hpcrun"
}

@test "settings written into the shipped example are noticed" {
    copy_installation
    diagnosed configuration ok ""
    sed -i 's/^#observe/observe/' prefix/share/hpcrun/hpcrun.toml
    diagnosed configuration warning "move them to /etc/hpcrun/hpcrun.toml"
}

@test "a record folder that cannot be made is a failure, with its fix on the next line" {
    touch "$XDG_STATE_HOME"
    diagnosed records failed "cannot make files in $XDG_STATE_HOME"
    run env PATH="$PWD/nothing" "$HPCRUN" doctor
    contains "$(grep -A 1 '^failed  *records' <<<"$output")" "fix: set record-dir"
}
