# shellcheck shell=bash disable=SC2034
# What the profiler's tests share.
# shellcheck source=../lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.bash"
GUESTS=$BUILD/profiler-guests
PROFILER=$BUILD/lib/hpcrun/libhpcrun_profiler.so

setup() {
    use_private_home "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR" || return
}

hpcrun() { timeout -k 5 90 "$HPCRUN" "$@"; }
report() { "$HPCRUN" report --format json; }

# The newest job's lines of one kind, as they are stored.
record_lines() {
    local jobs
    jobs=$(find "$XDG_STATE_HOME/hpcrun" -name '*.record' -printf '%T@ %p\n' | sort -g | tail -n 1)
    grep "^$1"$'\t' "${jobs#* }"
}

# HPCC's sample input, for two ranks and a matrix of order $1.
write_hpcc_input() {
    sed -E "s/^[0-9]+( +Ns)/$1\1/; s/^[0-9]+( +Ps)/1\1/" /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
}

# Eight silicon atoms for Quantum ESPRESSO. $1 is the cut-off in Ry, which sets the run's length.
write_silicon_input() {
    cat >silicon.in <<END
&control
  calculation='scf', pseudo_dir='/usr/share/espresso/pseudo', outdir='.', disk_io='none'
/
&system
  ibrav=1, celldm(1)=10.2, nat=8, ntyp=1, ecutwfc=$1
/
&electrons
  conv_thr=1e-8, startingwfc='atomic'
/
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0.00 0.00 0.00
Si 0.50 0.50 0.00
Si 0.50 0.00 0.50
Si 0.00 0.50 0.50
Si 0.25 0.25 0.25
Si 0.75 0.75 0.25
Si 0.75 0.25 0.75
Si 0.25 0.75 0.75
K_POINTS automatic
3 3 3 1 1 1
END
}
