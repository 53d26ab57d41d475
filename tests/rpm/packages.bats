#!/usr/bin/env bats
# The packages' life on a cluster, in order: install, job, upgrade, erase. The lab's /usr is an overlay and its rpm
# database is its own, so this machine's are not touched. The build tree is hidden from it.

# provide NAME VERSION CAPABILITY...: an empty package that stands for what the system has from another package manager.
provide() {
    {
        printf '%s\n' "Name: $1" "Version: $2" "Release: 1" "Summary: stand-in" "License: none" "BuildArch: noarch"
        printf 'Provides: %s\n' "${@:3}"
        printf '%s\n' %description stand-in %files
    } >"$LAB/$1.spec"
    rpmbuild --quiet -bb --define "_topdir $LAB/stand-ins" "$LAB/$1.spec" >&2
    mv "$LAB"/stand-ins/RPMS/noarch/*.rpm "$LAB/$1-$2.rpm"
}

build_packages() {
    make -C "$REPO" rpm RPM_TOP="$BUILD/rpm" RPMFLAGS="--define 'build_number $1' --define '_rpmdir $LAB/build$1'" \
        >"$LAB/build$1.log" 2>&1 || { tail -n 40 "$LAB/build$1.log" >&2 && return 1; }
}

setup_file() {
    ((EUID == 0)) || return 0
    load ../lab/lab
    lab_folder
    build_packages 1
    cp "$APPS/halo.openmpi" "$LAB/halo"
    cat >"$LAB/before-slurm" <<EOF
#!/bin/bash -e
mkdir /run/usr /run/usr-work
mount -t overlay overlay -o lowerdir=/usr,upperdir=/run/usr,workdir=/run/usr-work /usr
for folder in "$BUILD" "$REPO/conf"; do mount -t tmpfs tmpfs "\$folder"; done
rm /etc/hpcrun
EOF
    chmod +x "$LAB/before-slurm"
    LAB_NODES=2 LAB_PLUGSTACK='include /etc/hpcrun/plugstack.conf' lab_up
}

teardown_file() {
    load ../lab/lab
    lab_down
}

setup() {
    load ../lab/lab
    need_root
    FIRST=("$LAB"/build1/*/hpcrun-[0-9]*.rpm "$LAB"/build1/*/hpcrun-slurm-[0-9]*.rpm)
    HPCRUN=/usr/bin/hpcrun
}

lab_rpm() { as root rpm --dbpath "$LAB/rpmdb" "$@"; }

main_job_runs() {
    batch "srun --mpi=pmix $LAB/halo 64 20 && mpirun.openmpi $LAB/halo 64 20" --fabric-auto -N 2 --ntasks-per-node 1
    echo "$output"
    ((status == 0))
    holds "$(report_json "$JOB")" '.complete and .communication_share > 0 and [.steps[].ranks[].host] == ["n1", "n2", "n1", "n2"]'
    all_nodes_idle
}

@test "rpmlint finds no error, and the programs are hardened" {
    run rpmlint --config "$REPO/tests/rpm/rpmlint.toml" "${FIRST[@]}" "$BUILD"/rpm/SRPMS/hpcrun-*-1.*src.rpm
    contains "$output" " 0 errors"
    cd "$BATS_TEST_TMPDIR"
    for package in "${FIRST[@]}"; do rpm2archive - <"$package" | tar -xz; done
    for file in usr/{bin,lib/hpcrun,libexec/hpcrun}/*; do
        [[ $(head -c 2 "$file") != '#!' ]] || continue
        output=$(readelf --wide --file-header --segments --dynamic "$file")
        contains "$output" BIND_NOW
        contains "$output" GNU_RELRO
        contains "$output" "DYN ("
        lacks "$(grep GNU_STACK <<<"$output")" RWE
    done
    output=$(nm --dynamic usr/bin/hpcrun)
    contains "$output" __stack_chk_fail
    ! grep -q FORTIFY_SOURCE "$REPO/Makefile" || contains "$output" printf_chk
    [[ -s usr/share/licenses/hpcrun/LICENSE || -n $(ls usr/share/licenses/hpcrun-*/LICENSE) ]]
}

@test "hpcrun installs with no Slurm, and its plugin only with the Slurm that it was built for" {
    mapfile -t needs < <(rpm -qp --requires "${FIRST[@]}" | grep -Ev '^(rpmlib|config|hpcrun|libslurm)' | sort -u)
    provide system 1 "${needs[@]}"
    lab_rpm --install "$LAB/system-1.rpm" "${FIRST[0]}"
    alice hpcrun -n 2 "$LAB/halo" 64 20

    soname=$(rpm -qp --requires "${FIRST[1]}" | grep libslurm)
    release=$(as root sinfo --version | cut -d ' ' -f 2)
    provide slurm 99.05.1 'libslurm.so.99()(64bit)'
    provide slurm "$release" "$soname"
    run lab_rpm --install "$LAB/slurm-99.05.1.rpm" "${FIRST[1]}"
    ((status != 0))
    contains "$output" "$soname is needed by hpcrun-slurm"
    lab_rpm --install "$LAB/slurm-$release.rpm" "${FIRST[1]}"
    run lab_rpm --upgrade "$LAB/slurm-99.05.1.rpm"
    contains "$output" "conflicts with (installed) hpcrun-slurm"
}

@test "the main job runs from the packages, with no restart of slurmd" {
    run on_node n1 ls "$BUILD/bin"
    ((status != 0))
    holds "$(alice hpcrun doctor --format json)" 'all(.checks[]; .status == "ok" or .status == "skipped") and .checks[-1].check == "plugin"'
    main_job_runs
    echo "$JOB" >"$LAB/first-job"
}

@test "an upgrade replaces the shipped recipes, and keeps the site's files and the records" {
    as root sh -ec 'echo "max-hops = 5" >>/etc/hpcrun/hpcrun.toml
        sed -i "s/^optional.*/& timeout=60/" /etc/hpcrun/plugstack.conf
        echo "# edited in place" >>/usr/share/hpcrun/recipes/openmpi.toml
        printf "%s\n" "[[recipe]]" "why = \"the site says so\"" "set = { SITE_VARIABLE = \"1\" }" >/etc/hpcrun/recipes/site.toml'
    build_packages 2
    lab_rpm --upgrade "$LAB"/build2/*/hpcrun-{,slurm-}[0-9]*.rpm
    [[ $(lab_rpm -q --qf '%{release}' hpcrun) == 2* ]]
    lacks "$(as root cat /usr/share/hpcrun/recipes/openmpi.toml)" "edited in place"
    output=$(alice hpcrun doctor)
    contains "$output" max-hops=5
    contains "$output" timeout=60
    holds "$(alice hpcrun plan --mpi openmpi:4 --format json)" '.env.SITE_VARIABLE == "1"'
    holds "$(report_json "$(<"$LAB/first-job")")" .complete
    main_job_runs
}

@test "an erase leaves Slurm working and silent, and the site's files and records in place" {
    lab_rpm --erase hpcrun hpcrun-slurm
    [[ -z $(as root find /run/usr -ipath '*hpcrun*') ]]
    as root test -s /etc/hpcrun/hpcrun.toml.rpmsave -a -s /etc/hpcrun/recipes/site.toml
    [[ -n $(ls "$LAB/home/alice/.local/state/hpcrun") ]]
    "$LAB_SCRIPT" restart n1
    batch 'srun hostname | sort' -N 2
    [[ $status == 0 && $output == $'n1\nn2' ]]
    all_nodes_idle
}

@test "make install from a fresh clone into another prefix runs the same job" {
    git -C "$REPO" rev-parse HEAD >/dev/null || skip "needs the git repository"
    git clone --quiet "$REPO" "$BUILD/rpm/clone-$$"
    run make -C "$BUILD/rpm/clone-$$" install PREFIX="$LAB/opt"
    rm -rf "$BUILD/rpm/clone-$$"
    ((status == 0))
    echo "include $LAB/opt/share/hpcrun/plugstack.conf" >"$LAB/etc/plugstack.conf"
    # shellcheck disable=SC2034
    HPCRUN=$LAB/opt/bin/hpcrun
    main_job_runs
}
