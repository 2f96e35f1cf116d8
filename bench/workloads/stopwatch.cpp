// Times each call of a function that leans on the standard library, and prints the median in nanoseconds.
// Usage: stopwatch use_map|use_regex ROUNDS
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <regex>
#include <string>
#include <vector>

static std::vector<std::string> lines;
static volatile std::size_t sink;

__attribute__((noinline)) void use_map()
{
    std::map<std::string, std::size_t> counts;
    for (const std::string &line : lines)
        counts[line.substr(0, 8)] += line.size();
    for (const std::string &line : lines)
        sink = sink + counts.count(line.substr(1, 8));
}

__attribute__((noinline)) void use_regex()
{
    static const std::regex address(R"((\w+)@(\w+)\.(org|net))");
    std::smatch match;
    for (std::size_t i = 0; i < lines.size(); i += 10)
        if (std::regex_search(lines[i], match, address))
            sink = sink + match[1].length();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    void (*function)() = std::string(argv[1]) == "use_map" ? use_map : use_regex;
    for (int i = 0; i < 500; i++)
        lines.push_back(std::to_string(i * 7919 % 1009) + " mail from user" + std::to_string(i) +
                        "@example.org");
    std::vector<std::chrono::nanoseconds> times(std::max(std::atoi(argv[2]), 1));
    for (auto &time : times) {
        auto start = std::chrono::steady_clock::now();
        function();
        time = std::chrono::steady_clock::now() - start;
    }
    std::sort(times.begin(), times.end());
    std::printf("%ld\n", static_cast<long>(times[times.size() / 2].count()));
}
