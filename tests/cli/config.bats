#!/usr/bin/env bats
# Settings files as people write them: each works, or gets its file, its line and the likely cure.

setup() {
    load ../lib/common
    use_private_home "$BATS_TEST_TMPDIR"
    FILE=$BATS_TEST_TMPDIR/my.toml
}

# understood TEXT SETTINGS: the file, with printf's escapes, gives these settings.
understood() {
    printf '%b' "$1" >"$FILE"
    # shellcheck disable=SC2016
    holds "$("$HPCRUN" doctor --config "$FILE" --format json)" \
        '.checks[] | select(.check == "configuration") | .finding | sub("config=[^ ]* ?"; "") | rtrimstr(" ") == $want' --arg want "$2"
}

# refused PART...: $FILE fails a command with one line that holds each part.
refused() {
    local part
    run timeout 20 "$HPCRUN" plan --config "$FILE"
    ((status == 125 && ${#lines[@]} == 1 && ${#output} < 1000))
    for part; do contains "$output" "$part"; done
}

@test "a byte order mark, CRLF and a missing last newline change nothing" {
    understood '\xef\xbb\xbfplacement = "warn"\r\n\r\n# \xc3\xa9\r\npin = "off"' "placement=warn pin=off"
}

@test "letter case, underscores, blanks and the usual words for yes and no are understood" {
    understood 'Placement = " STRICT "\nGPU_Bind = "Yes"\npin = false\nprofile = 0' \
        "placement=strict pin=off gpu-bind=on profile=off"
    understood 'devices = ["mlx5_0:1", "mlx5_1"]\nmax_hops = "5"\ncheck-timeout = 2.5' \
        "devices=mlx5_0:1,mlx5_1 check-timeout=2.5 max-hops=5"
}

@test "a misspelt key or value gets the file, the line and the likely name" {
    printf '# mine\n\nplacment = "warn"\n' >"$FILE"
    refused "$FILE:3" "Did you mean 'placement'?"
    printf '\npin = "thread"\n' >"$FILE"
    refused "$FILE:2" "ranks, threads, off"
}

@test "what is not TOML is refused with the way to write it" {
    printf 'observe = true\npin = ranks\n' >"$FILE"
    refused "$FILE:2" 'pin = "ranks"'
    printf 'pin = \xe2\x80\x9coff\xe2\x80\x9d\n' >"$FILE"
    refused "$FILE:1" 'pin = "ranks"'
    printf 'pin = "off"\n' | iconv -t UTF-16 >"$FILE"
    refused "$FILE:1" UTF-8
}

@test "a section, a key given twice and a key of the site's are refused by name" {
    printf '[hpcrun]\npin = "off"\n' >"$FILE"
    refused "$FILE:1" "remove [hpcrun]"
    printf 'max-hops = 3\nmax_hops = 5\n' >"$FILE"
    refused "$FILE:1" "$FILE:2"
    printf 'locked = []\n' >"$FILE"
    refused "$FILE:1" "site's file"
}

@test "what is no small regular file is refused at once" {
    refused "$FILE" "No such file"
    mkfifo "$FILE"
    refused "not a regular file"
    rm "$FILE" && truncate -s 20G "$FILE"
    refused "limit of 1048576 bytes"
}

@test "endless nesting and endless values are refused briefly" {
    { printf 'pin = ' && head -c 500000 /dev/zero | tr '\0' '['; } >"$FILE"
    refused "$FILE:1"
    { yes a. | head -n 400000 | tr -d '\n' && echo 'b = 1'; } >"$FILE"
    refused "$FILE:1"
    { printf 'devices = "' && head -c 500000 /dev/zero | tr '\0' x && echo '"'; } >"$FILE"
    refused "$FILE:1" 4096
}

@test "the shipped site file changes nothing, and each of its examples is valid" {
    understood "$(<"$REPO/conf/hpcrun.toml")" ""
    sed -n 's/^#\([a-z-]* = \)/\1/p' "$REPO/conf/hpcrun.toml" | grep -Ev '^(locked|site-record-dir) ' >"$FILE"
    (($(wc -l <"$FILE") > 15))
    "$HPCRUN" plan -N 1 --config "$FILE" --fabric tcp
}
