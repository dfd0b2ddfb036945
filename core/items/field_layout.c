#include "core/items/field_layout.h"

#include "core/perf/features.h"

struct filler filler_emit(struct job *job, const struct td_kind *kind, const struct td_context *context)
{
    job->context = *context;
    job_update_context(job);
    struct td_item *item = emit(job, kind, 0);
    return (struct filler){job, item, &job->contexts[job->count - 1].context, 0, 0};
}

void fill_number(struct filler *filler, uint64_t value)
{
    item_set(filler->item, filler->field++, value);
}

void fill_text(struct filler *filler, struct string text)
{
    item_set_text(filler->item, filler->field++, job_copy_text(filler->job, text.data, text.size));
}

void fill_bytes(struct filler *filler, const void *data, size_t size)
{
    fill_text(filler, (struct string){data, size});
}

void fill_words(struct filler *filler, struct cursor words)
{
    size_t count = words.left / 8;
    struct td_text *text = job_allocate(filler->job, sizeof *text + count * 8);
    if (text) {
        uint64_t *native = (uint64_t *)(text + 1);
        for (size_t i = 0; i < count; i++)
            native[i] = cursor_u64(&words);
        *text = (struct td_text){(const char *)native, (uint32_t)(count * 8), 0};
    }
    item_set_text(filler->item, filler->field++, text);
}

static void fill_list(struct filler *filler, struct cursor *bytes)
{
    uint32_t count = cursor_u32(bytes);
    struct cursor measure = *bytes;
    size_t size = 0;
    for (uint32_t i = 0; i < count && !measure.overrun; i++)
        size += cursor_counted_string(&measure).size + 1;
    char *joined = job_allocate(filler->job, size), *end = joined;
    for (uint32_t i = 0; joined && i < count && !bytes->overrun; i++) {
        struct string word = cursor_counted_string(bytes);
        end = mempcpy(end, word.data, word.size);
        *end++ = ' ';
    }
    fill_text(filler, (struct string){joined, end == joined ? 0 : size - 1});
}

static void fill_context(struct td_context *context, struct cursor *bytes, char letter)
{
    uint64_t value = cursor_number(bytes, letter == 't' ? 8 : 4);
    if (bytes->overrun)
        return;
    if (letter == 't')
        context->time = value;
    else
        *(letter == 'P' ? &context->pid : letter == 'T' ? &context->tid : &context->cpu) = (int32_t)value;
    uint32_t known = letter == 't'   ? TD_KNOWN_TIME
                     : letter == 'P' ? TD_KNOWN_PID
                     : letter == 'T' ? TD_KNOWN_TID
                                     : TD_KNOWN_CPU;
    /* -1 stands for "none", but as a pid it means the kernel. */
    context->known = value == UINT32_MAX && letter != 'P' ? context->known & ~known : context->known | known;
}

static void fill_field(struct filler *filler, struct cursor *bytes, char letter)
{
    switch (letter) {
    case 'i':
        fill_number(filler, (uint64_t)(int64_t)cursor_i32(bytes));
        break;
    case 's':
        fill_text(filler, cursor_padded_string(bytes, bytes->left));
        break;
    case 'z':
        fill_text(filler, cursor_string(bytes));
        break;
    case 'S':
        fill_text(filler, cursor_counted_string(bytes));
        break;
    case 'L':
        fill_list(filler, bytes);
        break;
    case 'b':
    case 'B': {
        struct cursor part = cursor_slice(bytes, letter == 'B' ? 8 : bytes->left, 1);
        fill_bytes(filler, part.next, part.left);
        break;
    }
    case 'l':
        fill_words(filler, cursor_slice(bytes, bytes->left, 1));
        break;
    case 'm':
    case 'n':
        fill_number(filler, bit_field(filler->misc, letter == 'm' ? 13 : 14, 1));
        break;
    default:
        fill_number(filler, cursor_number(bytes, (size_t)(letter - '0')));
    }
}

void fill_layout(struct filler *filler, struct cursor *bytes, const char *layout)
{
    for (; *layout; layout++) {
        if (*layout == '|') {
            if (!bytes->left)
                return;
        } else if (*layout == 'x') {
            cursor_take(bytes, 1);
        } else if (*layout == 'P' || *layout == 'T' || *layout == 'C' || *layout == 't') {
            fill_context(filler->context, bytes, *layout);
        } else {
            fill_field(filler, bytes, *layout);
            filler->item->present &= ~((uint64_t)bytes->overrun << (filler->field - 1));
        }
    }
}
