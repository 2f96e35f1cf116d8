#include "server.h"

#include <sstream>
#include <stdexcept>
#include <sys/socket.h>
#include <unistd.h>

void Server::add_routes(Catalog &catalog)
{
    routes_["price"] = [&catalog](size_t id) { return "ok " + std::to_string(catalog.find(id).price); };
    routes_["buy"] = [&catalog](size_t id) { return std::string(catalog.take(id) ? "ok" : "sold out"); };
}

std::string Server::handle(const std::string &request) const
{
    std::istringstream words(request);
    std::string verb;
    size_t id = 0;
    if (!(words >> verb >> id))
        return "bad request";
    try {
        return routes_.at(verb)(id);
    } catch (const std::out_of_range &) {
        return "not found";
    }
}

void Server::serve(int connection) const
{
    char request[256];
    ssize_t size = 0;
    while ((size = read(connection, request, sizeof request)) > 0) {
        std::string reply = handle(std::string(request, size));
        if (send(connection, reply.data(), reply.size(), MSG_NOSIGNAL) < 0)
            break;
    }
    close(connection);
}
