#include "catalog.h"

#include <cstdio>
#include <unistd.h>

// The new file replaces the old one only when it is on the disk, so a crash leaves one of them whole.
static void write_items(const std::string &path, const std::vector<Item> &items)
{
    std::string draft = path + ".new";
    FILE *file = std::fopen(draft.c_str(), "w");
    if (!file)
        return std::perror(draft.c_str());
    for (size_t id = 0; id < items.size(); id++)
        std::fprintf(file, "%zu,%.2f,%d\n", id, items[id].price, items[id].stock);
    bool is_whole = std::fflush(file) == 0 && !std::ferror(file) && fsync(fileno(file)) == 0;
    if (std::fclose(file) != 0 || !is_whole || std::rename(draft.c_str(), path.c_str()) != 0)
        std::perror(path.c_str());
}

Catalog::Catalog(size_t size) : items_(size, Item{9.95F, 100})
{
}

Item Catalog::find(size_t id) const
{
    std::lock_guard lock(mutex_);
    return items_.at(id);
}

bool Catalog::take(size_t id)
{
    std::lock_guard lock(mutex_);
    Item &item = items_.at(id);
    if (item.stock == 0)
        return false;
    item.stock--;
    return true;
}

void Catalog::save(const std::string &path) const
{
    std::lock_guard lock(mutex_);
    write_items(path, items_);
}
