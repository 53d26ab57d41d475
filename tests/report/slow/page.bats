#!/usr/bin/env bats
# The HTML report in a real browser, and the Prometheus text in promtool.
load ../reports

setup() { setup_reports; }

browser() {
    local as_root=()
    ((EUID != 0)) || as_root=(--no-sandbox)
    timeout 120 "$(command -v chromium || command -v chromium-browser)" --headless --disable-gpu --disable-quic \
        --no-first-run --disable-background-networking --disable-component-update --disable-sync \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$(mktemp -d -p "$PWD")" "${as_root[@]}" "$@" 2>browser.log
}

# Lays ./page.html out and sets SEEN to what inspect.html measured. Arguments go to the browser.
inspect() {
    cp "$BATS_TEST_DIRNAME/inspect.html" .
    SEEN=$(browser --allow-file-access-from-files "$@" --dump-dom "file://$PWD/inspect.html" | grep -oP '<pre>\K\{.*\}')
    holds "$SEEN" '.scripts == 0 and .links == [] and .requests == 0 and .overflow == 0 and .clipped == [] and .contrast >= 4.5'
}

@test "a real two-rank job's page has every chart, and is legible in light and dark" {
    MPI=openmpi run_pattern halo
    "$HPCRUN" report --format html >page.html
    inspect
    holds "$SEEN" '.charts == 6 and .brightness > 0.8'
    inspect --blink-settings=preferredColorScheme=0
    holds "$SEEN" '.brightness < 0.1'
    browser --print-to-pdf=page.pdf "file://$PWD/page.html"
    (($(grep -ac '/Type /Page$' page.pdf) <= 3))
}

@test "100,000 ranks fit in 2 MB, and the one slow node still shows" {
    make_records large 100000 1000
    "$HPCRUN" report --format html >page.html
    (($(stat -c %s page.html) < 2000000))
    inspect
    holds "$SEEN" '.charts == 6'
    grep -q '<title>rank 66[0-9]* on n1666' page.html
}

@test "names stay text in the page" {
    make_records named "$AWKWARD"
    "$HPCRUN" report --format html >page.html
    inspect
    holds "$SEEN" '.heading | contains("</svg><script>alert(1)</script>")'
}

@test "promtool accepts the list of jobs, whatever their names" {
    make_records many 9
    make_records named "$AWKWARD"
    "$HPCRUN" jobs --format prometheus >jobs.prom
    promtool check metrics <jobs.prom
    (($(grep -c '^hpcrun_job_communication_ratio' jobs.prom) == 7))
}
