// Usage: fuzz [SEED [FACTOR [NAME]]]. The same seed gives the same inputs; FACTOR multiplies their number.
#include <sanitizer/common_interface_defs.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <random>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "fuzz.hpp"

namespace hpcrun::fuzz {
namespace {

class Mutator {
  public:
    explicit Mutator(unsigned seed) : random_(seed) {}

    std::string damage(const Strings& samples, bool is_binary) {
        std::string input = one_of(samples);
        for (std::size_t edits = 1 + below(1U << below(4)); edits > 0; --edits) {
            is_binary ? damage_bytes(input) : damage_text(input, one_of(samples));
        }
        return input;
    }

  private:
    std::size_t below(std::size_t limit) { return limit == 0 ? 0 : random_() % limit; }

    template <typename Range>
    const typename Range::value_type& one_of(const Range& range) {
        return range[below(range.size())];
    }

    void damage_bytes(std::string& input) {
        constexpr std::array<std::uint64_t, 8> edges{0, 1, 63, 0x7fffffff, 0x80000000, 1ULL << 63U, ~0ULL, ~0ULL - 15};
        if (below(30) == 0) input.resize(below(input.size()));
        // Padding is most of a binary file, so edits go near bytes that hold something.
        const std::size_t width = 1U << below(4);
        const std::size_t at = input.find_first_not_of('\0', below(input.size())) / width * width;
        if (at >= input.size() || input.size() - at < width) return;
        const std::uint64_t value = below(2) == 0 ? one_of(edges) : random_() >> below(64);
        input.replace(at, width, reinterpret_cast<const char*>(&value), width);
    }

    void damage_text(std::string& input, const std::string& other) {
        static const Strings numbers = split(
            "0 -1 007 16383 16384 2147483647 2147483648 -2147483648 4294967296 "
            "18446744073709551615 1e308 1e-320 nan inf 0x",
            " ");
        constexpr std::string_view marks = ",-=:[](){}%\"'$\\/. \t\r\n";
        const std::size_t at = below(input.size() + 1), length = below(1U << below(6));
        const std::size_t digit = std::min(input.find_first_of("0123456789", at), input.size());
        switch (below(6)) {
            case 0:
                input.erase(at, length);
                break;
            case 1:
                input.insert(at, 1, static_cast<char>(below(256)));
                break;
            case 2:
                input.insert(at, 1 + below(2) * length, one_of(marks));
                break;
            case 3:
                input.insert(at, other.substr(below(other.size()), length));
                break;
            default:
                input.replace(digit, input.find_first_not_of("0123456789.", digit) - digit, one_of(numbers));
        }
    }

    std::mt19937_64 random_;
};

std::string current_input;

void keep_input() {
    write_file_atomically(scratch() / "input", current_input);
    std::cerr << "the input is in " << (scratch() / "input").native() << '\n';
}

// False if the fuzzer refused it.
bool feed(const Fuzzer& fuzzer, const std::string& input) {
    constexpr unsigned hang_seconds = 60;
    current_input = input;
    // With no terminator or spare capacity after it, ASan sees a read of even one byte too many.
    const std::vector<char> exact(input.begin(), input.end());
    alarm(hang_seconds);
    try {
        fuzzer.feed({exact.data(), exact.size()});
        return true;
    } catch (const Error&) {
        return false;
    }
}

void run(const Fuzzer& fuzzer, unsigned seed, int factor) {
    std::cout << fuzzer.name << ": " << std::flush;
    const Strings samples = fuzzer.samples();
    for (const std::string& sample : samples) expect(feed(fuzzer, sample), "an undamaged sample is accepted");
    Mutator mutator(seed);
    int accepted = 0;
    for (int count = 0; count < fuzzer.runs * factor; ++count) {
        accepted += static_cast<int>(feed(fuzzer, mutator.damage(samples, fuzzer.is_binary)));
    }
    std::cout << fuzzer.runs * factor << " inputs, " << accepted << " accepted\n";
    expect(accepted > 0, "some damaged inputs get past the first check");
}

}  // namespace

const fs::path& scratch() {
    static const fs::path folder = [] {
        std::string name = fs::temp_directory_path() / "fuzz-XXXXXX";
        if (mkdtemp(name.data()) == nullptr) throw system_failure("cannot make a folder");
        return fs::path(name);
    }();
    return folder;
}

void expect(bool holds, const char* what) {
    if (!holds) throw std::logic_error(std::string("it should hold that ") + what);
}

}  // namespace hpcrun::fuzz

// So that a failed assertion or a hang gives a stack trace, and leaves its input behind.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
    return "handle_abort=1";
}
extern "C" [[gnu::visibility("default")]] const char* __ubsan_default_options() {
    return "print_stacktrace=1:abort_on_error=1";
}

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape): ASan reports where it was thrown
    using namespace hpcrun;
    Strings words = to_strings(argv + 1);
    words.resize(3);
    __sanitizer_set_death_callback(fuzz::keep_input);
    signal(SIGALRM, [](int) { abort(); });
    for (const auto& fuzzers : {fuzz::text_fuzzers(), fuzz::file_fuzzers()}) {
        for (const fuzz::Fuzzer& fuzzer : fuzzers) {
            if (!fuzzer.name.starts_with(words[2])) continue;
            fuzz::run(fuzzer, parse_number<unsigned>(words[0]).value_or(1), parse_number<int>(words[1]).value_or(1));
        }
    }
    fs::remove_all(fuzz::scratch());
}
