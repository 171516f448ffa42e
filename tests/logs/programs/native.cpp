// Ends in the way that its argument names.
#include <cassert>
#include <csignal>
#include <string>
#include <vector>

int main(int, char **arguments)
{
    std::string how = arguments[1];
    assert(how != "assert");
    if (how == "segfault")
        std::raise(SIGSEGV);
    if (how == "illegal")
        std::raise(SIGILL);
    if (how == "alloc")
        return std::vector<char>(1UL << 60).empty();
    return how == "throw" ? std::vector<int>().at(3) : 0;
}
