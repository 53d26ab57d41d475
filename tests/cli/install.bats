#!/usr/bin/env bats
# `make install` and `make uninstall`, under a DESTDIR. tests/rpm has the packages.

setup() {
    load ../lib/common
    [[ -e $BUILD/lib/hpcrun/spank_fabric_auto.so ]] || skip "needs Slurm's headers"
    cd "$BATS_TEST_TMPDIR" || return
    mkdir build && cp -r "$BUILD"/{bin,lib,libexec,share} build/
    SITE=root/etc/hpcrun
}

staged() { env -u MAKEFLAGS -u PREFIX make -C "$REPO" --old-file=all BUILD="$PWD/build" DESTDIR="$PWD/root" "$@"; }

@test "the default prefix gets the site's files, which all can read, and an upgrade keeps their edits" {
    (umask 077 && staged install)
    [[ $(tail -n 1 "$SITE/plugstack.conf") == "optional /usr/local/lib/hpcrun/spank_fabric_auto.so" ]]
    [[ -d $SITE/recipes && -z $(find root/{etc,usr} ! -perm -004) ]]
    echo 'observe = true' >"$SITE/hpcrun.toml"
    staged install
    [[ $(<"$SITE/hpcrun.toml") == 'observe = true' ]]
}

@test "another prefix leaves /etc alone until asked, and a relative one is made absolute" {
    staged install PREFIX=/opt/hpcrun
    [[ ! -e root/etc ]]
    staged install-config PREFIX=opt
    [[ $(tail -n 1 "$SITE/plugstack.conf") == "optional $(realpath "$REPO")/opt/lib/hpcrun/spank_fabric_auto.so" ]]
}

@test "uninstall leaves nothing of an unedited installation" {
    staged install
    staged uninstall
    [[ -z $(find root -ipath 'root/*hpcrun*' -o ! -type d) ]]
    run staged uninstall
    contains "$output" "not installed in $PWD/root/usr/local"
}

@test "uninstall keeps the site's edits, but no line that names the plugin" {
    staged install
    echo 'observe = true' >>"$SITE/hpcrun.toml"
    sed -i '$s/$/ default=all/' "$SITE/plugstack.conf"
    staged install PREFIX=/local
    staged uninstall PREFIX=/local
    [[ -e $SITE/plugstack.conf ]]
    staged uninstall
    [[ $(ls "$SITE") == $'hpcrun.toml\nplugstack.conf.saved' ]]
}

@test "another program named hpcrun is neither overwritten nor removed" {
    local goal
    install -D /bin/true root/usr/local/bin/hpcrun
    for goal in install uninstall; do
        run staged "$goal"
        contains "$output" "is another program"
        cmp /bin/true root/usr/local/bin/hpcrun
    done
    [[ ! -e $SITE ]]
}
