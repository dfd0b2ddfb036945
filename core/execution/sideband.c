#include "core/execution/sideband.h"

#include "core/perf/records.h"

enum { SIDEBAND_RECORD, SIDEBAND_FILE_OFFSET };

static const char *const sideband_names[] = {
    [RECORD_MMAP] = "MMAP",
    [RECORD_COMM] = "COMM",
    [RECORD_EXIT] = "EXIT",
    [RECORD_FORK] = "FORK",
    [RECORD_SAMPLE] = "SAMPLE",
    [RECORD_MMAP2] = "MMAP2",
    [RECORD_ITRACE_START] = "ITRACE_START",
    [RECORD_SWITCH] = "SWITCH",
    [RECORD_SWITCH_CPU_WIDE] = "SWITCH_CPU_WIDE",
    [RECORD_KSYMBOL] = "KSYMBOL",
    [RECORD_TEXT_POKE] = "TEXT_POKE",
};

const struct td_kind sideband_kind = {
    .type = "sideband",
    .level = TD_LEVEL_PERF_RECORD,
    .text = "{who}sideband: {record} from file offset 0x{file_offset:x} applies",
    FIELDS(NAMED_FIELD("record", NAME, "the perf record that takes effect here", sideband_names),
           FIELD("file_offset", NUMBER, "where that record is")),
};

void emit_sideband(struct job *job, uint64_t offset, uint32_t record_type, uint64_t file_offset)
{
    if (!(job->levels & TD_LEVEL_PERF_RECORD) || !record_type || file_offset == TD_NO_OFFSET)
        return;
    struct td_item *item = emit(job, &sideband_kind, offset);
    item_set(item, SIDEBAND_RECORD, record_type);
    item_set(item, SIDEBAND_FILE_OFFSET, file_offset);
}
