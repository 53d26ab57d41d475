# Copies a man page, with the version for @VERSION@ and the options in $HELP, a --help text, for @OPTIONS@.
function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return text
}

function print_options(    lines, count, at, line, listing, gap, head, names, value) {
    count = split(ENVIRON["HELP"], lines, "\n")
    for (at = 1; at <= count; at++) {
        line = lines[at]
        if (line !~ /^ /) listing = tolower(line) ~ /^(options|positionals):$/ || (listing && line == "")
        if (!listing || line !~ /^ /) continue
        if (line ~ /^  [^ ]/) {
            # The description starts in column 31, or on the next line.
            gap = substr(line, 30, 1) == " " && lines[at + 1] !~ /^   / ? 30 : length(line)
            head = substr(line, 3, gap - 2)
            line = substr(line, gap + 1)
            names = value = head
            sub(/ .*/, "", names)
            sub(/^[^ ]*/, "", value)
            sub(/ +$/, "", value)
            gsub(/TEXT:\{|\}/, "", value)
            gsub(/,/, "|", value)
            gsub(/,/, ", ", names)
            if (names !~ /^-/) names = ""
            if (names == "" || value ~ /^ \[=/) sub(/^ /, "", value)
            print ".TP\n\\fB" roff(names) "\\fI" roff(value) "\\fR"
        }
        sub(/^ +/, "", line)
        if (line != "") print "\\&" roff(line)
    }
}

$0 == "@OPTIONS@" { print_options(); next }
{ sub(/@VERSION@/, version); print }
# Options and paths must not be hyphenated or stretched.
/^\.TH / { print ".nh\n.ad l" }
