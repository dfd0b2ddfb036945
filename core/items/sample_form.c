/* A SAMPLE record's fields. */
#include "core/items/record_items.h"
#include "core/perf/events.h"
#include "core/perf/sample.h"

enum { FIELD_DATA = RECORD_FIELDS, FIRST_PART_FIELD };

/* The part that each field from FIRST_PART_FIELD on comes from. */
static const uint8_t part_of_field[] = {
    SAMPLE_IP,
    SAMPLE_ADDR,
    SAMPLE_ID,
    SAMPLE_STREAM_ID,
    SAMPLE_PERIOD,
    SAMPLE_READ,
    SAMPLE_CALLCHAIN,
    SAMPLE_RAW,
    SAMPLE_BRANCH_STACK,
    SAMPLE_REGS_USER,
    SAMPLE_STACK_USER,
    SAMPLE_WEIGHT,
    SAMPLE_DATA_SRC,
    SAMPLE_TRANSACTION,
    SAMPLE_REGS_INTR,
    SAMPLE_PHYS_ADDR,
    SAMPLE_CGROUP,
    SAMPLE_DATA_PAGE_SIZE,
    SAMPLE_CODE_PAGE_SIZE,
    SAMPLE_AUX,
};

enum { FIELD_WEIGHT2 = FIRST_PART_FIELD + COUNT_OF(part_of_field), FIELD_WEIGHT3 };

static void fill_branches(struct filler *filler, struct cursor entries)
{
    static const uint8_t flag_widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 0};
    size_t count = entries.left / 8;
    uint64_t *words = job_allocate(filler->job, entries.left);
    for (size_t i = 0; words && i < count; i++)
        words[i] = native_bit_fields(cursor_u64(&entries), entries.swapped && i % 3 == 2, flag_widths);
    fill_words(filler, (struct cursor){.next = (const uint8_t *)words, .left = words ? count * 8 : 0});
}

static void fill_part(struct filler *filler, enum sample_part part, struct cursor bytes)
{
    enum td_field_type type = filler->item->kind->fields[filler->field].type;
    if (part == SAMPLE_BRANCH_STACK)
        fill_branches(filler, bytes);
    else if (part == SAMPLE_STACK_USER || part == SAMPLE_AUX)
        fill_number(filler, bytes.left);
    else if (type == TD_FIELD_ADDRESSES)
        fill_words(filler, bytes);
    else if (type == TD_FIELD_BYTES)
        fill_bytes(filler, bytes.next, bytes.left);
    else
        fill_number(filler, cursor_u64(&bytes));
}

static void fill_sample(struct filler *filler, struct cursor *body, const struct record *record)
{
    struct sample sample;
    if (!sample_split(record, &sample)) {
        fill_layout(filler, body, "b");
        body->overrun = true;
        return;
    }
    uint64_t parts = record->event->sample_type;
    if (parts & BIT(SAMPLE_IDENTIFIER)) {
        parts |= BIT(SAMPLE_ID);
        sample.parts[SAMPLE_ID] = sample.parts[SAMPLE_IDENTIFIER];
    }
    for (unsigned i = 0; i < COUNT_OF(part_of_field); i++) {
        enum sample_part part = part_of_field[i];
        filler->field = FIRST_PART_FIELD + i;
        if (parts & BIT(part)) {
            fill_part(filler, part, sample.parts[part]);
        } else if (part == SAMPLE_WEIGHT && parts & BIT(SAMPLE_WEIGHT_STRUCT)) {
            uint64_t weights = cursor_u64(&sample.parts[SAMPLE_WEIGHT_STRUCT]);
            fill_number(filler, bit_field(weights, 0, 32));
            item_set(filler->item, FIELD_WEIGHT2, bit_field(weights, 32, 16));
            item_set(filler->item, FIELD_WEIGHT3, bit_field(weights, 48, 16));
        }
    }
}

const struct record_form sample_form = {
    RECORD_KIND("SAMPLE", FIELD("data", BYTES, "contents that are not decoded"),
                FIELD("ip", ADDRESS, "the instruction pointer"), FIELD("addr", ADDRESS, "the data address"),
                FIELD("event_id", WIDE, "the event's ID"),
                FIELD("stream_id", WIDE, "the ID of the event it inherited from"),
                FIELD("period", WIDE, "events since the last sample"),
                FIELD("counts", ADDRESSES, "counter words, as read_format lays them out"),
                FIELD("callchain", ADDRESSES, "return addresses and context marks, innermost first"),
                FIELD("raw", BYTES, "a tracepoint's or PMU's own data"),
                FIELD("branch_stack", ADDRESSES, "from, to and flags for each branch, newest first"),
                FIELD("regs_user", ADDRESSES, "user registers, in the order of the event's mask"),
                FIELD("stack_size", NUMBER, "bytes of user stack"),
                FIELD("weight", WIDE, "the cost, such as a latency"),
                FIELD("data_src", ADDRESS, "the kernel's coding of the memory level"),
                FIELD("transaction", ADDRESS, "transaction flags"),
                FIELD("regs_intr", ADDRESSES, "registers at the interrupt"),
                FIELD("phys_addr", ADDRESS, "the physical data address"),
                FIELD("cgroup", WIDE, "the cgroup's ID"),
                FIELD("data_page_size", WIDE, "the size of the data's page"),
                FIELD("code_page_size", WIDE, "the size of the code's page"),
                FIELD("aux_size", WIDE, "bytes of trace"), FIELD("weight2", NUMBER, "a second cost"),
                FIELD("weight3", NUMBER, "a third cost")),
    "", fill_sample};
