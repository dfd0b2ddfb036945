#include "calls/flame.h"

#include "base/escape.h"
#include "base/line.h"
#include "base/os.h"

#include <inttypes.h>

/* In pixels. */
enum { WIDTH = 1200, MARGIN = 16, ROW = 19, HEAD = 84, TEXT_INSET = 4 };
static const double character_width = 6.65, narrowest_box = 0.1, inner_width = WIDTH - 2 * MARGIN;

/* A graph of more rows hangs from the top, or its first screen would be almost empty. */
enum { MOST_STANDING_ROWS = 36 };

/* Each of the busiest binaries has a hue, and all the others share the last. */
static const int hues[] = {24, 205, 135, 280, 50, 340, 172};
enum { OWN_HUES = COUNT_OF(hues) - 1 };

struct binary_share {
    struct table_key key;
    struct td_text dso;
    uint64_t weight;
    size_t rank;
};

struct flame {
    const struct call_tree *tree;
    struct console *console;
    double scale; /* pixels for a weight of 1 */
    int rows;
    struct table binaries;
    const struct binary_share *busiest[OWN_HUES];
    ARRAY(char) escaped;
    bool exhausted;
};

static const struct call_frame *frame_of(const struct flame *flame, const struct call_node *node)
{
    return call_frames_at(&flame->tree->replay.frames, node->frame);
}

static struct binary_share *share_of(struct flame *flame, struct td_text dso)
{
    struct binary_share *share =
        table_find_or_add(&flame->binaries, sizeof *share, table_key_of(dso.data, dso.size));
    flame->exhausted |= !share;
    if (share && !share->dso.data)
        *share = (struct binary_share){share->key, dso, 0, OWN_HUES};
    return share;
}

static void rank_binaries(struct flame *flame)
{
    for (uint32_t at = 0; (at = tree_next(flame->tree, at, false));) {
        const struct call_node *node = tree_node(flame->tree, at);
        struct binary_share *share =
            frame_of(flame, node)->dso.data ? share_of(flame, frame_of(flame, node)->dso) : NULL;
        if (share)
            share->weight = add_saturating(share->weight, node->own);
    }
    for (size_t rank = 0; rank < OWN_HUES; rank++) {
        struct binary_share *best = NULL;
        TABLE_EACH (struct binary_share, share, flame->binaries)
            best = share->rank == OWN_HUES && (!best || share->weight > best->weight) ? share : best;
        if (best)
            best->rank = rank;
        flame->busiest[rank] = best;
    }
}

/* Writes at most `room` characters, ending in an ellipsis if there are more. Returns how many it wrote. */
static size_t print_text(struct flame *flame, struct td_text text, size_t room)
{
    if (!ARRAY_RESERVE(flame->escaped, ESCAPED_SIZE(text.size) + 1)) {
        flame->exhausted = true;
        return 0;
    }
    *put_escaped(flame->escaped.items, &text, FORMAT_TEXT) = 0;
    size_t used = 0;
    for (const char *at = flame->escaped.items, *next; *at; at = next) {
        for (next = at + 1; (*next & 0xc0) == 0x80;)
            next++;
        used += next - at > 2 ? 2 : 1; /* those of three bytes or more are mostly wide */
        if (used + (*next != 0) > room) {
            console_print(flame->console, "&#x2026;");
            break;
        }
        bool is_forbidden = !strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3);
        const char *entity = *at == '<'     ? "&lt;"
                             : *at == '>'   ? "&gt;"
                             : *at == '&'   ? "&amp;"
                             : is_forbidden ? "&#xfffd;"
                                            : NULL;
        console_append(flame->console, entity ? entity : at, entity ? strlen(entity) : (size_t)(next - at));
    }
    return used;
}

static struct td_text text_of(const char *string)
{
    return td_text_make(string, strlen(string));
}

static struct td_text file_name_of(struct td_text dso)
{
    return text_of(os_file_name(dso.data));
}

static void spell_weight(struct line *line, enum measure measure, uint64_t weight)
{
    static const char *const units[] = {"ns", "\u00b5s", "ms", "s"};
    unsigned thousands = 0;
    uint64_t unit = 1;
    for (; weight / unit >= 1000 && (measure != MEASURE_TIME || thousands + 1 < COUNT_OF(units));
         unit *= 1000)
        thousands++;
    if (measure == MEASURE_TIME) {
        line_append(line, "%.*f %s", thousands ? 3 : 0, (double)weight / (double)unit, units[thousands]);
        return;
    }
    line_append(line, "%" PRIu64, weight / unit);
    while (unit /= 1000)
        line_append(line, ",%03" PRIu64, weight / unit % 1000);
    line_append(line, " instruction%s", plural(weight));
}

static void print_fill(struct flame *flame, const struct call_frame *frame)
{
    const struct binary_share *share = frame && frame->dso.data ? share_of(flame, frame->dso) : NULL;
    uint64_t shade = frame ? table_key_of(frame->name.data, frame->name.size).b >> 8 : 0;
    if (share)
        console_print(flame->console, "hsl(%d,82%%,%d%%)", hues[share->rank] - 9 + (int)(shade % 19),
                      66 + (int)(shade / 19 % 13));
    else
        console_print(flame->console, "#d5d8dd");
}

/* The root has no frame. */
static void print_box(struct flame *flame, const struct call_node *node, uint64_t before)
{
    struct console *console = flame->console;
    const struct call_frame *frame = node->depth ? frame_of(flame, node) : NULL;
    struct td_text name = frame ? frame->name : text_of("all");
    double x = MARGIN + (double)before * flame->scale, width = (double)node->total * flame->scale;
    int y = HEAD +
            ROW * (flame->rows > MOST_STANDING_ROWS ? (int)node->depth : flame->rows - 1 - (int)node->depth);
    struct line line = {.size = 0};
    spell_weight(&line, flame->tree->measure, node->total);
    line_append(&line, ", %.2f%%)\nitself: ", 100 * width / inner_width);
    spell_weight(&line, flame->tree->measure, node->own);
    console_print(console, "<g><title>");
    print_text(flame, name, SIZE_MAX);
    console_print(console, " (%s%s", line.text, frame && frame->dso.data ? "\n" : "");
    if (frame && frame->dso.data)
        print_text(flame, frame->dso, SIZE_MAX);
    console_print(console, "</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"",
                  x, y, width > 3 ? width - 0.8 : width, ROW - 1);
    print_fill(flame, frame);
    console_print(console, "\"/>");
    double room = (width - 2 * TEXT_INSET) / character_width;
    if (room >= 3) {
        console_print(console, "<text x=\"%.2f\" y=\"%d\">", x + TEXT_INSET, y + ROW - 6);
        print_text(flame, name, (size_t)room);
        console_print(console, "</text>");
    }
    console_print(console, "</g>\n");
}

static bool is_too_narrow(const struct flame *flame, uint32_t node)
{
    return (double)tree_node(flame->tree, node)->total * flame->scale < narrowest_box;
}

static void print_boxes(struct flame *flame)
{
    uint64_t before[MOST_TREE_DEPTH + 3] = {0}; /* the weight to the left of the next box, at each depth */
    uint32_t at = 0;
    do {
        const struct call_node *node = tree_node(flame->tree, at);
        if (!is_too_narrow(flame, at))
            print_box(flame, node, before[node->depth]);
        before[node->depth + 1] = before[node->depth];
        before[node->depth] += node->total;
    } while ((at = tree_next(flame->tree, at, is_too_narrow(flame, at))));
}

static void print_heading(struct flame *flame, const struct options *options, const struct basis *basis)
{
    enum { TITLE_ROOM = 100 };
    struct console *console = flame->console;
    console_print(console, "<text class=\"title\" x=\"%d\" y=\"28\">", MARGIN);
    print_text(flame, text_of(options->files[0]), TITLE_ROOM);
    if (basis->recordings > 1)
        console_print(console, " and %" PRIu64 " more", basis->recordings - 1);
    struct line line = {.size = 0};
    spell_weight(&line, flame->tree->measure, tree_node(flame->tree, 0)->total);
    line_append(&line, " by call stack, with callers %s",
                flame->rows > MOST_STANDING_ROWS ? "above" : "below");
    uint64_t gaps = 0;
    for (size_t cause = 0; cause < TD_GAP_COUNT; cause++)
        gaps += basis->losses[cause].gaps;
    if (gaps || basis->errors)
        line_append(&line,
                    ". Not all that ran is here: the trace has %" PRIu64 " gap%s and %" PRIu64 " error%s",
                    gaps, plural(gaps), basis->errors, plural(basis->errors));
    console_print(console, "</text>\n<text class=\"note\" x=\"%d\" y=\"47\">%s.</text>\n", MARGIN, line.text);
}

static void print_legend(struct flame *flame, int y)
{
    enum { NAME_ROOM = 22, SWATCH = 11 };
    double x = MARGIN;
    for (size_t rank = 0; rank < OWN_HUES && flame->busiest[rank]; rank++) {
        console_print(
            flame->console,
            "<circle cx=\"%.1f\" cy=\"%d\" r=\"5\" fill=\"hsl(%d,82%%,70%%)\"/><text x=\"%.1f\" y=\"%d\">",
            x + 5, y - 4, hues[rank], x + SWATCH + TEXT_INSET, y);
        size_t size = print_text(flame, file_name_of(flame->busiest[rank]->dso), NAME_ROOM);
        console_print(flame->console, "</text>\n");
        x += (double)size * character_width + 3 * SWATCH;
    }
}

bool write_flame(const struct call_tree *tree, const struct options *options, const struct basis *basis,
                 struct console *console)
{
    struct flame flame = {
        .tree = tree, .console = console, .scale = inner_width / (double)tree_node(tree, 0)->total};
    rank_binaries(&flame);
    uint64_t depth = 0;
    for (uint32_t at = 0; (at = tree_next(tree, at, is_too_narrow(&flame, at)));)
        depth = max_u64(depth, is_too_narrow(&flame, at) ? 0 : tree_node(tree, at)->depth);
    flame.rows = (int)depth + 1;
    int height = HEAD + ROW * flame.rows + MARGIN;
    console_print(
        console,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n"
        "<style>\n"
        "text { font: 11px Menlo, Consolas, 'DejaVu Sans Mono', monospace; fill: #1c2128 }\n"
        ".title { font: 600 17px system-ui, sans-serif }\n"
        ".note { font: 13px system-ui, sans-serif; fill: #59636e }\n"
        "g:hover rect { stroke: #1c2128 }\n"
        "</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" rx=\"6\" fill=\"#fbfaf8\"/>\n",
        WIDTH, height, WIDTH, height);
    print_heading(&flame, options, basis);
    print_legend(&flame, HEAD - MARGIN);
    print_boxes(&flame);
    console_print(console, "</svg>\n");
    table_free(&flame.binaries);
    free(flame.escaped.items);
    return !flame.exhausted;
}
