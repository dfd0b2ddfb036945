/* Reading code from a function's start can fall out of step with what ran: x86 has instructions that the
 * disassembler does not know, data among the code, and jumps past a prefix. What ran is certain,
 * so the walk starts again at any counted offset that it would have passed over. */
#include "annotate/listing.h"

enum { LONGEST_INSTRUCTION = 15 };

struct lister {
    struct function_listing *listing;
    const struct counted_instruction *next, *end; /* those that are not yet listed */
    uint32_t flags;
    uint64_t resumption; /* where the walk is to go on */
    bool exhausted;
};

static bool add(struct lister *lister, struct td_instruction instruction)
{
    struct function_listing *listing = lister->listing;
    struct listed_instruction listed = {.is = instruction};
    if (lister->next < lister->end && lister->next->key.b == instruction.dso_offset)
        listed.counted = lister->next++;
    td_image_line(listing->function->image, instruction.dso_offset, lister->flags, &listed.line);
    lister->exhausted |= !ARRAY_PUSH(listing->instructions, listed);
    return !lister->exhausted;
}

/* Makes the instruction outlast its visit. */
static bool keep(struct arena *arena, struct td_instruction *instruction)
{
    instruction->bytes = (const uint8_t *)arena_copy(arena, instruction->bytes, instruction->size);
    instruction->text = arena_text(arena, instruction->text);
    return !arena->exhausted;
}

/* Another symbol can lie within the function's, and its counts are its own. */
static bool is_of_another(const struct counted_function *function, uint64_t offset)
{
    struct td_function holder;
    return td_image_function(function->image, offset, &holder) &&
           holder.dso_offset != function->is.dso_offset;
}

static bool visit(void *context, const struct td_instruction *visited)
{
    struct lister *lister = context;
    const struct counted_function *function = lister->listing->function;
    struct td_instruction instruction = *visited;
    const struct counted_instruction *later = lister->next;
    bool ran = later < lister->end && later->key.b == instruction.dso_offset;
    later += ran;
    uint64_t room = later < lister->end ? later->key.b - instruction.dso_offset : UINT64_MAX;
    uint8_t whole[LONGEST_INSTRUCTION];
    if (instruction.sort == TD_CODE_UNKNOWN && room <= sizeof whole &&
        td_image_read(function->image, instruction.dso_offset, whole, room) == room) {
        instruction.bytes = whole;
        instruction.size = room;
    } else if (instruction.size > room && !ran) {
        instruction = (struct td_instruction){TD_CODE_UNKNOWN, visited->dso_offset, visited->address,
                                              visited->bytes, .size = room};
    }
    lister->resumption = instruction.dso_offset + min_u64(instruction.size, room);
    if (ran || !is_of_another(function, instruction.dso_offset))
        lister->exhausted |= !keep(&lister->listing->arena, &instruction) || !add(lister, instruction);
    return !lister->exhausted && lister->resumption == visited->dso_offset + visited->size;
}

bool function_listing_make(struct function_listing *listing, const struct counted_instruction *counted,
                           size_t count, uint32_t flags)
{
    const struct counted_function *function = listing->function;
    struct lister lister = {listing, counted, counted + count, flags, function->is.dso_offset, false};
    uint64_t end = max_u64(add_saturating(function->is.dso_offset, function->is.size),
                           count ? counted[count - 1].key.b + 1 : 0);
    enum td_status status = TD_STOPPED;
    struct td_error error;
    while (status == TD_STOPPED && !lister.exhausted && lister.resumption < end)
        status = td_image_walk(function->image, lister.resumption, end - lister.resumption, TD_WALK_TEXT,
                               visit, &lister, &error);
    /* A symbol with no size can reach past the end of the code. */
    if (status != TD_OK && status != TD_STOPPED && (lister.next < lister.end || !listing->instructions.count))
        listing->missing_code = error;
    while (lister.next < lister.end &&
           add(&lister, (struct td_instruction){.dso_offset = lister.next->key.b}))
        continue;
    return !lister.exhausted && status != TD_NO_MEMORY;
}

void function_listing_free(struct function_listing *listing)
{
    free(listing->instructions.items);
    arena_free(&listing->arena);
}
