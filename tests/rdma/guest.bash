# shellcheck shell=bash
# A QEMU guest with Soft-RoCE and no network card, for the bats files in this folder:
#
#   setup_file() { load guest; guest_start; }       # or: guest_start numa
#   setup() { load guest; }
#   teardown_file() { guest_stop; }
#   @test "..." { run guest 'cable 1 10.5.0.1/24 10.5.0.2/24; on na "$HPCRUN" plan'; }
#
# The guest sees /usr, the repository and the build read-only at their own paths, and $GUEST/share as /share.
# shellcheck source=../lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.bash"
GUEST=$BATS_FILE_TMPDIR/guest

# guest_start [numa]: two CPUs, or two sockets of two cores of two threads (siblings are 0,1 and so on).
guest_start() {
    local folder tag=0 node options=(-smp 2)
    if [[ ${1:-} == numa ]]; then
        options=(-smp '8,sockets=2,cores=2,threads=2')
        for node in 0 1; do
            options+=(-object "memory-backend-ram,id=m$node,size=1G" -numa "node,nodeid=$node,memdev=m$node"
                -numa "cpu,node-id=$node,socket-id=$node")
        done
    fi
    "$REPO/tests/rdma/make-image" "$BUILD/guest-image"
    mkdir -p "$GUEST/share" && mkfifo "$GUEST"/serial.{in,out}
    for folder in /usr "$REPO/tests" "$BUILD" ${GUEST_FOLDERS:-}; do
        options+=(-virtfs "local,path=$folder,mount_tag=ro$tag,security_model=none,readonly=on,multidevs=remap")
        echo "ro$((tag++)) $folder" >>"$GUEST/share/mounts"
    done
    # With fixed addresses (norandmaps), the emulator translates each library once instead of for every process.
    # The time limit ends a guest whose tests were killed.
    timeout 900 qemu-system-x86_64 -accel tcg,thread=multi -cpu max,vendor=GenuineIntel -m 2G -nodefaults -nic none \
        -display none -no-reboot -serial "file:$GUEST/console" -serial "pipe:$GUEST/serial" \
        -kernel "$BUILD/guest-image/kernel" -initrd "$BUILD/guest-image/initrd" \
        -append 'console=ttyS0 quiet panic=-1 mitigations=off norandmaps init_on_alloc=0 no5lvl' \
        -virtfs "local,path=$GUEST/share,mount_tag=share,security_model=none" "${options[@]}" \
        </dev/null >"$GUEST/qemu.log" 2>&1 3>&- 4>&- &
    echo $! >"$GUEST/pid"
    [[ $(guest_answer 120) == ready ]]
}

guest_answer() {
    local line
    read -r -t "$1" line <>"$GUEST/serial.out" || { cat "$GUEST"/{qemu.log,console} >&2 && return 1; }
    echo "$line"
}

guest_stop() {
    [[ ! -e $GUEST/pid ]] || kill "$(<"$GUEST/pid")"
}

# guest SCRIPT [ARGUMENT...]: runs it as root with the functions of inside.bash, for at most $GUEST_SECONDS.
guest() {
    local status seconds=${GUEST_SECONDS:-120} arguments=("${@:2}")
    printf '%s\n' "export HPCRUN_BUILD=${BUILD@Q}" "source ${REPO@Q}/tests/rdma/inside.bash" \
        "set -- ${arguments[*]@Q}" "$1" >"$GUEST/share/script"
    echo "$seconds" 1<>"$GUEST/serial.in"
    status=$(guest_answer $((seconds + 30))) || return
    cat "$GUEST/share/stdout"
    cat "$GUEST/share/stderr" >&2
    return "$status"
}
