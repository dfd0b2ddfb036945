// Optimised, this has deep chains of inlined calls. Tests compile it and name every address in it.
#include "left/util.h"
#include "right/util.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

using table = std::map<std::string, std::vector<std::pair<long, std::string>>>;

__attribute__((noinline)) long both(long value)
{
    return right::mix(left::mix(value));
}

__attribute__((noinline)) long weigh(table &rows, const std::string &name)
{
    auto &row = rows[name];
    std::sort(row.begin(), row.end(), [](const auto &a, const auto &b) { return a.first > b.first; });
    return row.empty() ? 0 : both(row[0].first);
}

int main(int count, char **words)
{
    table rows;
    for (int i = 0; i < count; i++)
        rows[words[0]].emplace_back(i, words[i]);
    return weigh(rows, words[0]) & 1;
}
