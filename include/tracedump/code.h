/* A binary's functions and instructions, whether or not they ran. Any thread may make these calls, for as
 * long as the image's reader is open. */
#ifndef TRACEDUMP_CODE_H
#define TRACEDUMP_CODE_H

#include <tracedump/tracedump.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Its names last until the reader closes. */
struct td_function {
    const struct td_text *name; /* as a place's `symbol` has it */
    const char *linkage_name;   /* not demangled */
    uint64_t dso_offset;
    uint64_t size; /* a symbol that states none reaches to the next; 0 if nothing says where it ends */
};

/* The function that a `dso_offset` lies in. False if no symbol holds it, or if a JIT map gives it to more
 * than one. */
TD_API bool td_image_function_sized(const struct td_image *image, uint64_t dso_offset,
                                    struct td_function *function, size_t size);
#define td_image_function(image, dso_offset, function)                                                       \
    td_image_function_sized(image, dso_offset, function, sizeof(struct td_function))

/* Steps through the functions by address, with a `position` that starts at 0. False past the last. */
TD_API bool td_image_next_function_sized(const struct td_image *image, size_t *position,
                                         struct td_function *function, size_t size);
#define td_image_next_function(image, position, function)                                                    \
    td_image_next_function_sized(image, position, function, sizeof(struct td_function))

enum td_code_sort {
    TD_CODE_INSTRUCTION, /* that is no branch */
    TD_CODE_CONDITIONAL, /* an instruction that is a conditional branch */
    TD_CODE_DATA,        /* what an Arm binary's mapping symbols call data, a word at a time */
    /* One byte that starts no x86 instruction that the disassembler knows, so that what follows may be out of
     * step; or an instruction that the end of the code cuts off. */
    TD_CODE_UNKNOWN,
    TD_CODE_JUMP, /* this and the next two are branches that have no condition */
    TD_CODE_CALL,
    TD_CODE_RETURN,
};

/* A text that is not known is NULL. `bytes` and `text` last for the visit, and `target_symbol` until the
 * reader closes. */
struct td_instruction {
    enum td_code_sort sort;
    uint64_t dso_offset;
    /* As objdump shows it: the linked one, or for a module the offset in its section. A kernel without
     * vmlinux has the one that it ran at, and a flat image its offset. */
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    const struct td_text *text;          /* with TD_WALK_TEXT */
    const struct td_text *target_symbol; /* with TD_WALK_TEXT: where a direct branch goes */
    uint64_t target_symbol_offset;
    uint64_t target; /* the `dso_offset` at which a direct branch arrives, or TD_NO_OFFSET */
};

enum td_walk_flags { TD_WALK_TEXT = 1 << 0 };

/* Returning false stops the walk. */
typedef bool td_instruction_visitor(void *context, const struct td_instruction *instruction);

/* Visits in turn each instruction that starts within `size` bytes of a `dso_offset`. A module's code is that
 * of its file, not yet relocated. Without a disassembler there is no text, and all x86 code is unknown.
 *
 * Errors: TD_BAD_INPUT where no file has the code, after visiting what lies before; TD_IO_FAILED if the
 * disassembler cannot be loaded; TD_NO_MEMORY; TD_STOPPED. */
TD_API enum td_status td_image_walk(const struct td_image *image, uint64_t dso_offset, uint64_t size,
                                    uint32_t flags, td_instruction_visitor *visit, void *context,
                                    struct td_error *error);

/* Its texts are those of a place's `source` and `file`. */
struct td_source_line {
    const struct td_text *source, *file;
    uint32_t number;
};

/* The line that the code at a `dso_offset` came from. Of the td_select_flags, TD_SELECT_OUTERMOST_LINE
 * applies. False if the binary does not say. */
TD_API bool td_image_line_sized(const struct td_image *image, uint64_t dso_offset, uint32_t flags,
                                struct td_source_line *line, size_t size);
#define td_image_line(image, dso_offset, flags, line)                                                        \
    td_image_line_sized(image, dso_offset, flags, line, sizeof(struct td_source_line))

#ifdef __cplusplus
}
#endif
#endif
