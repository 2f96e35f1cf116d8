#pragma once

#include <mutex>
#include <string>
#include <vector>

struct Item {
    float price;
    int stock;
};

// What the shop sells. Any thread may use it. An id that is not in it throws std::out_of_range.
class Catalog
{
  public:
    explicit Catalog(size_t size);
    Item find(size_t id) const;
    bool take(size_t id);
    void save(const std::string &path) const;

  private:
    mutable std::mutex mutex_;
    std::vector<Item> items_;
};
