int never_called(int value);
int triple(int value);

#include "../coverage/clamp.h"

int triple(int value)
{
    return clamp(3 * value);
}
