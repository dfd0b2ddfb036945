// C++ exceptions, thrown and caught by GCC's own runtime: libsupc++ and libgcc's unwinder.
#include "runtime.h"

static volatile long sink;

OPAQUE static void release(long n)
{
    sink = n;
}

struct guard {
    long n;
    ~guard()
    {
        release(n);
    }
};

OPAQUE static void fail(long n)
{
    if (n >= 0)
        throw n;
}

OPAQUE static void pass_on(long n)
{
    fail(n);
    sink = n;
}

// Each frame of the recursion has something to clean up.
OPAQUE static void clean_up(long depth)
{
    guard held{depth};
    if (depth > 0)
        clean_up(depth - 1);
    else
        pass_on(depth);
}

OPAQUE static void rethrow()
{
    try {
        clean_up(1);
    } catch (...) {
        release(0);
        throw;
    }
}

OPAQUE static void catch_outside()
{
    try {
        rethrow();
    } catch (long n) {
        release(n);
    }
    sink = 0;
}

// Only the middle one of three frames of this function is inside a try block.
OPAQUE static void catch_halfway(long depth)
{
    if (depth == 2) {
        fail(depth);
    } else if (depth == 1) {
        try {
            catch_halfway(2);
        } catch (long n) {
            release(n);
        }
    } else {
        catch_halfway(1);
    }
    release(depth);
    sink = depth;
}

extern "C" int main()
{
    catch_outside();
    catch_halfway(0);
    exit_thread();
}
