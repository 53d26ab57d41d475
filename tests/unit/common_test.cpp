#include <catch2/catch.hpp>
#include <random>

#include "common/cpu_list.hpp"
#include "common/error.hpp"
#include "common/host_list.hpp"
#include "common/process.hpp"

using namespace hpcrun;

TEST_CASE("CPU lists survive a round trip") {
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        CpuSet cpus;
        for (unsigned count = random() % 40; count > 0; --count) cpus.insert(static_cast<int>(random() % 64));
        CHECK(parse_cpu_list(format_cpu_list(cpus)) == cpus);
    }
    CHECK(format_cpu_list(parse_cpu_list(" 8, 0 - 3,2\n")) == "0-3,8");
}

TEST_CASE("bad CPU lists are refused") {
    CHECK_THROWS_AS(parse_cpu_list(GENERATE("3-1", "-1", "a", "1-", "0-99999999", "1 2")), UsageError);
}

TEST_CASE("host lists survive a round trip, in order") {
    CHECK(expand_host_list("r[1-2]n[08-09],login") == Strings{"r1n08", "r1n09", "r2n08", "r2n09", "login"});
    CHECK(compress_host_list({"n9", "n10", "n12", "gpu01", "gpu02", "a"}) == "n[9-10,12],gpu[01-02],a");
    std::mt19937 random(2);
    for (int round = 0; round < 200; ++round) {
        Strings hosts;
        for (unsigned count = random() % 20; count > 0; --count) {
            hosts.push_back(Strings{"n", "n0", "a-1-"}[random() % 3] + std::to_string(8 + random() % 4));
        }
        CHECK(expand_host_list(compress_host_list(hosts)) == hosts);
    }
}

TEST_CASE("bad and huge host lists are refused") {
    CHECK_THROWS_AS(expand_host_list(GENERATE("n[1-", "n]", "n[]", "n[3-1]", "n[0-99999999999]")), UsageError);
}

TEST_CASE("a quoted word reaches a shell unchanged") {
    const std::string word = GENERATE("", "a b", "it's", "$(id)`id`", "verbs;ofi_rxm", "a\nb", "^x", "~", "=mlx5_0");
    CHECK(run_program({.arguments = {"sh", "-c", "printf %s " + shell_quote(word)}}).output == word);
}

TEST_CASE("control characters never reach the terminal") {
    CHECK(printable("a\x1b[2J\n\xc2\x9b\xc3\xa9") == "a\\x1b[2J\\x0a\\xc2\\x9b\xc3\xa9");
}

TEST_CASE("a program is stopped at its time limit, and its output is kept") {
    const Outcome outcome = run_program({.arguments = {"sh", "-c", "echo early; sleep 60"}, .time_limit = Seconds(1)});
    CHECK(outcome.timed_out);
    CHECK(outcome.output == "early\n");
}

TEST_CASE("only regular files within the limit are read") {
    CHECK_THROWS_WITH(read_file("/dev/zero"), Catch::Contains("not a regular file"));
    CHECK_THROWS_WITH(read_file("/proc/self/exe", 10), Catch::Contains("larger than the limit"));
}
