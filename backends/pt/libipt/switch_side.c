#include "backends/pt/libipt/switch_side.h"

/* Ignores a compiler's suffix. */
static bool is_function(const struct td_text *symbol, const char *name)
{
    const char *suffix = memchr(symbol->data, '.', symbol->size);
    size_t size = suffix ? (size_t)(suffix - symbol->data) : symbol->size;
    return size == strlen(name) && !memcmp(symbol->data, name, size);
}

enum switch_side switch_side_before(const struct tracker *tracker, uint64_t address)
{
    const struct place *place = tracker_place(tracker, address);
    if (!(place->present & BIT(TD_PLACE_SYMBOL)))
        return SIDE_UNKNOWN;
    const struct td_text *symbol = place->values[TD_PLACE_SYMBOL].text;
    if (is_function(symbol, "__switch_to"))
        return place->values[TD_PLACE_SYMBOL_OFFSET].number ? SIDE_ARRIVING : SIDE_CROSSING;
    if (is_function(symbol, "__switch_to_asm"))
        return SIDE_LEAVING;
    return is_function(symbol, "finish_task_switch") ? SIDE_ARRIVING : SIDE_OPEN;
}
