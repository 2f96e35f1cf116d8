// Echoes messages over a pair of sockets, with Asio's handlers.
#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <asio/read.hpp>
#include <asio/strand.hpp>
#include <asio/write.hpp>

#include <array>

enum { MESSAGES = 100, PIECES = 4 };

using Socket = asio::local::stream_protocol::socket;

volatile int handled;

__attribute__((noinline)) void parse()
{
    handled = handled + 1;
}

__attribute__((noinline)) void account()
{
    handled = handled + 1;
}

struct Session {
    Socket near, far;
    std::array<char, PIECES> message{};
    int received = 0, sent = 0;

    // A message comes a piece at a time, so the read takes several steps for one call of its handler.
    __attribute__((noinline)) void receive()
    {
        asio::async_read(near, asio::buffer(message), [this](asio::error_code, std::size_t) {
            parse();
            if (++received < MESSAGES)
                receive();
        });
    }

    __attribute__((noinline)) void send()
    {
        far.async_write_some(asio::buffer("x", 1), [this](asio::error_code, std::size_t) {
            account();
            if (++sent < MESSAGES * PIECES)
                send();
        });
    }
};

struct Chore {
    void operator()() const
    {
        account();
        account();
    }
};

// NOLINTNEXTLINE(bugprone-exception-escape): an exception is to fail the test
int main()
{
    asio::io_context context;
    Session session{Socket(context), Socket(context)};
    asio::local::connect_pair(session.near, session.far);
    session.receive();
    session.send();
    asio::post(context, Chore{});
    asio::post(asio::make_strand(context), [] {
        parse();
        parse();
    });
    context.run();
}
