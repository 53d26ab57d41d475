#include "plan/pinning.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "common/error.hpp"
#include "plan/drawing.hpp"

using namespace hpcrun;

namespace {

struct Shape {
    int sockets = 1, domains = 1, caches = 1, cores = 1, threads = 1;  // each within the one before
};

// Numbered as on x86: all first threads, then all second ones.
Topology make_node(const Shape& shape) {
    Topology node;
    const int total = shape.sockets * shape.domains * shape.caches * shape.cores;
    for (int index = 0; index < total; ++index) {
        const int l3 = index / shape.cores;
        Core core{.socket = l3 / shape.caches / shape.domains, .numa = l3 / shape.caches, .l3 = l3};
        for (int thread = 0; thread < shape.threads; ++thread) core.cpus.push_back(thread * total + index);
        node.numa_cpus[core.numa].insert(core.cpus.begin(), core.cpus.end());
        node.cores.push_back(core);
    }
    return node;
}

// Two sockets of two domains of four cores, with one GPU beside each domain.
Topology make_gpu_node(const std::string& vendor = "nvidia") {
    Topology node = make_node({2, 2, 1, 4});
    for (const auto& [domain, cpus] : node.numa_cpus) node.gpus.push_back({vendor, domain, cpus});
    return node;
}

std::string masks(const Topology& node, const PinRequest& request, const Environment& environment = {}) {
    Strings lists;
    for (const RankPinning& rank : plan_pinning(node, request, environment).ranks) {
        lists.push_back(format_cpu_list(rank.cpus));
    }
    return join(lists, " ");
}

std::string values(const Pinning& pinning, const char* variable) {
    Strings found;
    for (const RankPinning& rank : pinning.ranks) found.push_back(value_of(rank.env, variable));
    return join(found, " ");
}

std::vector<const Core*> cores_under(const Topology& node, const CpuSet& cpus) {
    std::vector<const Core*> cores;
    for (const Core& core : node.cores) {
        if (std::ranges::any_of(core.cpus, [&](int cpu) { return cpus.contains(cpu); })) cores.push_back(&core);
    }
    return cores;
}

std::map<int, int> tally(const std::vector<const Core*>& cores, int Core::*part) {
    std::map<int, int> counts;
    for (const Core* core : cores) ++counts[core->*part];
    return counts;
}

struct RandomJob {
    explicit RandomJob(unsigned seed) : random(seed) {
        node = make_node({pick(2), pick(3), pick(3), pick(6), 1 << (pick(3) - 1)});
        const int percent = pick(2) == 1 ? 100 : 30 + pick(69);
        const bool by_whole_cores = pick(2) == 1;
        allowed = {0};
        for (const Core& core : node.cores) {
            const bool whole = pick(100) <= percent;
            for (const int cpu : core.cpus) {
                if (by_whole_cores ? whole : pick(100) <= percent) allowed.insert(cpu);
            }
        }
        cores = cores_under(node, allowed);
    }

    int pick(std::size_t most) { return 1 + static_cast<int>(random() % most); }

    std::mt19937 random;
    Topology node;
    CpuSet allowed;
    std::vector<const Core*> cores;
};

// The ranks that fit with none across a domain, or with `by_l3` across an L3, and at most `limit` in a domain.
int room_for(const std::vector<const Core*>& cores, int width, bool by_l3, int limit) {
    std::map<int, std::map<int, int>> sizes;
    for (const Core* core : cores) ++sizes[core->numa][by_l3 ? core->l3 : 0];
    int room = 0;
    for (const auto& [numa, parts] : sizes) {
        int seats = 0;
        for (const auto& [part, size] : parts) seats += size / width;
        room += std::min(seats, limit);
    }
    return room;
}

}  // namespace

TEST_CASE("while cores suffice, no rank shares one or crosses a domain or an L3 needlessly") {
    for (unsigned seed = 0; seed < 1500; ++seed) {
        RandomJob job(seed);
        const int width = job.pick(std::min<std::size_t>(job.cores.size(), 12));
        const int ranks = job.pick(job.cores.size() / width);
        CAPTURE(seed, ranks, width);
        int limit = 1;
        while (limit < ranks && room_for(job.cores, width, false, limit) < ranks) ++limit;

        std::set<const Core*> used;
        std::map<int, int> loads;
        int across_numa = 0, across_l3 = 0;
        for (const RankPinning& rank : plan_pinning(job.node, {ranks, width, job.allowed}, {}).ranks) {
            const auto cores = cores_under(job.node, rank.cpus);
            REQUIRE((std::ranges::includes(job.allowed, rank.cpus) && std::ssize(rank.cpus) == width));
            used.insert(cores.begin(), cores.end());
            ++(tally(cores, &Core::numa).size() > 1 ? across_numa : loads[cores[0]->numa]);
            across_l3 += static_cast<int>(tally(cores, &Core::l3).size() > 1);
        }
        REQUIRE(std::ssize(used) == ranks * width);
        REQUIRE(across_numa == std::max(0, ranks - room_for(job.cores, width, false, ranks)));
        REQUIRE(std::ranges::all_of(loads, [&](const auto& load) { return load.second <= limit; }));
        if (room_for(job.cores, width, true, limit) >= ranks) REQUIRE(across_l3 == 0);
    }
}

TEST_CASE("any request that fits gets disjoint masks of its size, and siblings only once every core is in use") {
    for (unsigned seed = 0; seed < 1500; ++seed) {
        RandomJob job(seed);
        for (Core& core : job.node.cores) core.kind = seed % 3 == 0 ? job.pick(2) - 1 : 0;
        Environment environment;
        if (seed % 4 == 0) {
            job.node.gpus.push_back({"nvidia", 0, job.node.numa_cpus.rbegin()->second});
            environment.emplace("CUDA_VISIBLE_DEVICES", "0");
        }
        const int width = job.pick(std::min<std::size_t>(job.allowed.size(), 16));
        const int ranks = job.pick(job.allowed.size() / width);
        CAPTURE(seed, ranks, width);
        CpuSet used;
        for (const RankPinning& rank : plan_pinning(job.node, {ranks, width, job.allowed}, environment).ranks) {
            REQUIRE(std::ssize(rank.cpus) == width);
            used.insert(rank.cpus.begin(), rank.cpus.end());
        }
        REQUIRE((std::ranges::includes(job.allowed, used) && std::ssize(used) == ranks * width));
        REQUIRE(cores_under(job.node, used).size() == std::min(used.size(), job.cores.size()));
    }
}

TEST_CASE("when nothing says how many threads, ranks get equal shares of whole cores") {
    for (unsigned seed = 0; seed < 500; ++seed) {
        RandomJob job(seed);
        const int ranks = job.pick(job.cores.size());
        CAPTURE(seed, ranks);
        std::set<const Core*> used;
        for (const RankPinning& rank : plan_pinning(job.node, {ranks, {}, job.allowed}, {}).ranks) {
            const auto cores = cores_under(job.node, rank.cpus);
            REQUIRE((std::ranges::includes(job.allowed, rank.cpus) && cores.size() == job.cores.size() / ranks));
            used.insert(cores.begin(), cores.end());
        }
        REQUIRE(used.size() == job.cores.size() / ranks * ranks);
    }
    CHECK(masks(make_node({2, 1, 1, 2, 2}), {2}) == "0-1,4-5 2-3,6-7");
}

TEST_CASE("ranks spread over sockets, domains and L3s, with neighbours close") {
    const Topology node = make_node({2, 2, 2, 4});
    CHECK(masks(node, {2, 1}) == "0 16");
    CHECK(masks(node, {8, 2}) == "0-1 4-5 8-9 12-13 16-17 20-21 24-25 28-29");
    CHECK(masks(node, {2, 12}) == "0-11 16-27");
}

TEST_CASE("siblings stay within one rank") {
    const Topology node = make_node({1, 1, 1, 4, 2});
    CHECK(masks(node, {4, 2}) == "0,4 1,5 2,6 3,7");
    CHECK(masks(node, {2, 3}) == "0-1,4 2-3,6");
    CHECK(masks(node, {6, 1}) == "0 4 1 5 2 3");
    CHECK(masks(node, {3, 2, parse_cpu_list("0-3,5-6")}) == "0,3 1,5 2,6");
}

TEST_CASE("efficiency cores come last, and then evenly") {
    Topology node = make_node({1, 1, 1, 8});
    for (int core = 0; core < 4; ++core) node.cores[core].kind = 1;
    CHECK(masks(node, {2, 2}) == "4-5 6-7");
    CHECK(masks(node, {2}) == "0,2,4,6 1,3,5,7");
}

TEST_CASE("a domain with memory goes before one without") {
    Topology node = make_node({1, 2, 1, 2});
    node.cores[0].has_memory = node.cores[1].has_memory = false;
    CHECK(masks(node, {1, 2}) == "2-3");
}

TEST_CASE("OMP_NUM_THREADS gives the width unless -c does") {
    const Topology node = make_node({1, 1, 1, 16});
    CHECK(masks(node, {2}, {{"OMP_NUM_THREADS", " 3 "}}) == "0-2 3-5");
    CHECK(masks(node, {2}, {{"OMP_NUM_THREADS", "3,2"}}) == "0-5 6-11");
    CHECK(masks(node, {2}, {{"OMP_NUM_THREADS", "1"}, {"MKL_NUM_THREADS", "4"}}) == "0-3 4-7");
    CHECK(masks(node, {2, 1}, {{"OMP_NUM_THREADS", "3"}}) == "0 1");
    for (const char* unusable : {"many", "0", "-2", "99999999999", "9", "9999,9999,9999"}) {
        CHECK(masks(node, {2}, {{"OMP_NUM_THREADS", unusable}}) == "0-7 8-15");
        CHECK(plan_pinning(node, {2}, {{"OMP_NUM_THREADS", unusable}}).notices.size() == 1);
    }
}

TEST_CASE("a lone parent keeps every CPU for its children, and gets no OMP variable") {
    const Pinning pinning = plan_pinning(make_node({2, 1, 1, 4}), {1}, {{"OMP_NUM_THREADS", "1"}});
    CHECK(format_cpu_list(pinning.ranks[0].cpus) == "0-7");
    CHECK(pinning.ranks[0].env.empty());
}

TEST_CASE("ranks stay unpinned on shared CPUs that they do not fill, under the user's binding, and when too many") {
    const Topology node = make_node({1, 1, 1, 4});
    CHECK(masks(node, {.ranks = 2, .exclusive = false}) == "0-3 0-3");
    CHECK(masks(node, {.ranks = 2, .cpus_per_task = 2, .exclusive = false}) == "0-1 2-3");
    CHECK(masks(node, {.ranks = 2, .user_binding = "--bind-to core"}) == "0-3 0-3");
    CHECK(masks(node, {.ranks = 2, .mode = PinMode::off}) == "0-3 0-3");
    const Pinning crowded = plan_pinning(node, {5}, {});
    CHECK((crowded.oversubscribed && !crowded.pinned && crowded.notices.size() == 1));
    CHECK_FALSE(plan_pinning({}, {2}, {}).oversubscribed);
    CHECK_THROWS_AS(plan_pinning(node, {ranks_per_node_limit + 1}, {}), UsageError);
}

TEST_CASE("pin=threads sets only the OMP variables that the user left alone") {
    const Topology node = make_node({1, 1, 1, 4, 2});
    const auto plan = [&](std::optional<int> width, const Environment& environment) {
        return plan_pinning(node, {.ranks = 2, .cpus_per_task = width, .mode = PinMode::threads}, environment);
    };
    CHECK(plan(2, {}).ranks[1].env ==
          Environment{{"OMP_NUM_THREADS", "2"}, {"OMP_PLACES", "{2},{3}"}, {"OMP_PROC_BIND", "close"}});
    CHECK(values(plan({}, {}), "OMP_PLACES") == "{0,4},{1,5} {2,6},{3,7}");
    CHECK(plan(4, {{"OMP_NUM_THREADS", "2"}, {"OMP_PLACES", "cores"}}).ranks[0].env ==
          Environment{{"OMP_PROC_BIND", "spread"}});
    CHECK(plan(2, {{"KMP_AFFINITY", "compact"}}).ranks[0].env == Environment{{"OMP_NUM_THREADS", "2"}});
}

TEST_CASE("ranks sit beside the GPUs that the job was given, however they are named") {
    const Topology node = make_gpu_node();
    CHECK(masks(node, {2, 2}) == "0-1 8-9");
    CHECK(masks(node, {2, 2}, {{"CUDA_VISIBLE_DEVICES", "3,2"}}) == "12-13 8-9");
    CHECK(masks(node, {2}, {{"CUDA_VISIBLE_DEVICES", "2,3"}}) == "8-11 12-15");
    CHECK(masks(node, {2, 2}, {{"CUDA_VISIBLE_DEVICES", "0,1"}, {"SLURM_STEP_GPUS", "1,3"}}) == "4-5 12-13");
    CHECK(masks(node, {2, 2}, {{"CUDA_VISIBLE_DEVICES", "1,3"}, {"SLURM_JOB_GPUS", "1,3"}}) == "4-5 12-13");
    CHECK(masks(node, {1, 2}, {{"CUDA_VISIBLE_DEVICES", "GPU-5ebe"}, {"SLURM_JOB_GPUS", "3"}}) == "12-13");
    CHECK(masks(node, {1, 2}, {{"SLURM_JOB_GPUS", "2"}}) == "8-9");
    CHECK(masks(node, {1, 6}, {{"CUDA_VISIBLE_DEVICES", "3"}}) == "8-9,12-15");
    CHECK(masks(make_gpu_node("amd"), {1, 2}, {{"ROCR_VISIBLE_DEVICES", "3"}}) == "12-13");
    for (const char* none : {"", "-1", "NoDevFiles", "17"}) {
        CHECK(masks(node, {2, 2}, {{"CUDA_VISIBLE_DEVICES", none}}) == "0-1 8-9");
    }
}

TEST_CASE("only gpu-bind narrows the visible GPUs, and never to one that the job lacks") {
    const Topology node = make_gpu_node();
    const Environment given{{"CUDA_VISIBLE_DEVICES", "3,1"}};
    CHECK(plan_pinning(node, {4, 1}, given).ranks[0].env.empty());
    const PinRequest bound{.ranks = 4, .cpus_per_task = 1, .gpu_bind = true};
    CHECK(values(plan_pinning(node, bound, given), "CUDA_VISIBLE_DEVICES") == "3 3 1 1");
    CHECK(masks(node, bound, given) == "12 13 4 5");
    CHECK(values(plan_pinning(node, bound, {}), "CUDA_VISIBLE_DEVICES") == "0 1 2 3");
    CHECK(plan_pinning(node, bound, {{"CUDA_VISIBLE_DEVICES", ""}}).ranks[0].env.empty());

    const Environment both{{"ROCR_VISIBLE_DEVICES", "2,3"}, {"CUDA_VISIBLE_DEVICES", "0,1"}};
    CHECK(plan_pinning(make_gpu_node("amd"), bound, both).ranks[3].env ==
          Environment{{"ROCR_VISIBLE_DEVICES", "3"}, {"CUDA_VISIBLE_DEVICES", "0"}});
}

TEST_CASE("domains are counted within the allowed CPUs") {
    const Topology node = make_node({2, 2, 2, 4});
    CHECK(count_domains(node, {}, "socket") == 2);
    CHECK(count_domains(node, {}, "L3") == 8);
    CHECK(count_domains(node, parse_cpu_list("0-8"), "numa") == 2);
    CHECK_THROWS_AS(count_domains(node, {}, "rack"), UsageError);
}

TEST_CASE("the drawing shows who sits where, and fits its width at 256 cores") {
    const Topology node = make_node({1, 2, 2, 2});
    const std::string picture =
        draw_node(node, plan_pinning(node, {2, 2, parse_cpu_list("0-6")}, {}), {{"mlx5_0:1", parse_cpu_list("4-7")}});
    CHECK_THAT(picture, Catch::StartsWith("socket 0\n"
                                          "  NUMA 0  CPUs 0-3\n"
                                          "    [0 0] [. .]\n"
                                          "  NUMA 1  CPUs 4-7  <mlx5_0:1>\n"
                                          "    [1 1] [. x]\n"));
    for (const Topology& large : {make_node({2, 4, 4, 8, 2}), make_node({2, 1, 1, 128, 2})}) {
        const Strings lines = split(draw_node(large, plan_pinning(large, {512}, {}), {}, 80), "\n");
        CHECK(lines.size() < 50);
        CHECK(std::ranges::all_of(lines, [](const std::string& line) { return line.size() <= 80; }));
    }
}
