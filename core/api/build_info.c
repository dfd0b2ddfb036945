#include "core/api/build_info.h"

#include "core/execution/sideband.h"
#include "core/items/feature_items.h"
#include "core/items/overview.h"
#include "core/items/record_items.h"
#include "core/model/error.h"

const char *td_version(void)
{
    return TD_VERSION;
}

void describe_backend(const struct backend *backend, struct td_format *format, size_t size)
{
    struct td_format ours = {backend->name,           backend->title,   backend->levels,
                             backend->library_levels, backend->library, ""};
    if (backend->library_version)
        backend->library_version(ours.library_version, sizeof ours.library_version);
    fill_sized(format, size, &ours, sizeof ours);
}

bool td_format_get_sized(size_t index, struct td_format *format, size_t size)
{
    for (size_t i = 0; backends[i]; i++)
        if (i == index) {
            describe_backend(backends[i], format, size);
            return true;
        }
    return false;
}

static const struct td_kind *shared_kind_at(size_t index)
{
    static const struct td_kind *const kinds[] = {
        &overview_kinds[0],
        &overview_kinds[1],
        &overview_kinds[2],
        &overview_kinds[3],
        &unknown_backend.buffer_kind,
        &raw_kind,
        &branch_kind,
        &insn_kind,
        &range_kind,
        &sample_kind,
        &call_kind,
        &backtrace_kinds[BACKTRACE_HEADING],
        &backtrace_kinds[BACKTRACE_FRAME],
        &backtrace_kinds[BACKTRACE_INSN],
        &backtrace_kinds[BACKTRACE_REMARK],
        &sideband_kind,
        &gap_kind,
        &error_kind,
    };
    if (index < COUNT_OF(kinds))
        return kinds[index];
    index -= COUNT_OF(kinds);
    const struct td_kind *kind = record_kind_at(&index);
    return kind ? kind : feature_kind_at(index);
}

const struct td_kind *td_kind_get(const char *format, size_t index)
{
    if (!format)
        return shared_kind_at(index);
    const struct backend *backend = backend_named(format);
    for (const struct kind_list *list = backend ? backend->kinds : NULL; list && list->count;
         index -= list++->count)
        if (index < list->count)
            return &list->kinds[index];
    return NULL;
}
