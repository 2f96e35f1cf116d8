#pragma once

#include <functional>
#include <map>
#include <string>

#include "catalog.h"

// Answers requests such as "price 17". Each request and each reply is one packet.
class Server
{
  public:
    void add_routes(Catalog &catalog);
    // Serves one connection until the client closes it.
    void serve(int connection) const;

  private:
    std::string handle(const std::string &request) const;

    std::map<std::string, std::function<std::string(size_t id)>> routes_;
};
