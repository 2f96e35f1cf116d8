// Runs the shop for about two seconds under the load of its own clients, and prints the latency that they
// saw.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

#include "server.h"

using namespace std::chrono_literals;
using Micros = std::chrono::duration<double, std::micro>;

constexpr size_t ITEMS = 40000, CLIENTS = 4, REQUESTS_EACH = 800;

[[noreturn]] static void fail(const char *what)
{
    std::perror(what);
    std::_Exit(1);
}

static void run_client(int connection, Micros *latencies)
{
    pthread_setname_np(pthread_self(), "client");
    for (size_t i = 0; i < REQUESTS_EACH; i++) {
        std::string request = (i % 100 == 10 ? "buy " : "price ") + std::to_string(i * 7919 % ITEMS);
        char reply[256];
        auto start = std::chrono::steady_clock::now();
        if (write(connection, request.data(), request.size()) < 0 ||
            read(connection, reply, sizeof reply) <= 0)
            fail("request");
        latencies[i] = std::chrono::steady_clock::now() - start;
        std::this_thread::sleep_for(2ms);
    }
    close(connection);
}

static void run_worker(const Server &server, int connection)
{
    pthread_setname_np(pthread_self(), "worker");
    server.serve(connection);
}

static void run_saver(const Catalog &catalog, const std::atomic<bool> &is_open)
{
    pthread_setname_np(pthread_self(), "saver");
    while (is_open) {
        std::this_thread::sleep_for(80ms);
        catalog.save("catalog.csv");
    }
}

int main()
{
    static Catalog catalog(ITEMS);
    Server server;
    server.add_routes(catalog);
    std::atomic<bool> is_open = true;
    std::thread saver(run_saver, std::cref(catalog), std::cref(is_open));

    std::vector<Micros> latencies(CLIENTS * REQUESTS_EACH);
    std::vector<std::thread> threads;
    for (size_t client = 0; client < CLIENTS; client++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
            fail("socketpair");
        threads.emplace_back(run_worker, std::cref(server), ends[0]);
        threads.emplace_back(run_client, ends[1], &latencies[client * REQUESTS_EACH]);
    }
    for (std::thread &thread : threads)
        thread.join();
    is_open = false;
    saver.join();

    std::sort(latencies.begin(), latencies.end());
    size_t count = latencies.size();
    std::printf("%zu requests: p50 %.0f µs, p99 %.0f µs\n", count, latencies[count / 2].count(),
                latencies[count * 99 / 100].count());
}
