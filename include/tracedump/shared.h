/* The kinds that every trace format shares. Their fields keep these indexes. */
#ifndef TRACEDUMP_SHARED_H
#define TRACEDUMP_SHARED_H

enum td_error_field {
    TD_ERROR_CAUSE,   /* a td_cause */
    TD_ERROR_MESSAGE, /* the same for every error of one sort, so that they can be counted */
    TD_ERROR_DETAIL,
    TD_ERROR_ADVICE,
    TD_ERROR_FILE_OFFSET,
    TD_ERROR_ADDRESS,
    TD_ERROR_DSO,
};

enum td_cause {
    TD_CAUSE_DAMAGED,
    TD_CAUSE_NO_DATA,
    TD_CAUSE_NO_SYNC,
    TD_CAUSE_NO_IMAGE,
    TD_CAUSE_NO_BACKEND, /* the library is absent or too old, or the format is unknown */
    TD_CAUSE_NO_SETTING,
};

enum td_gap_field { TD_GAP_CAUSE, TD_GAP_SIZE };

enum td_gap {
    TD_GAP_OVERFLOW,
    TD_GAP_TRUNCATION,
    TD_GAP_COLLISION,
    TD_GAP_BARRIER,
    TD_GAP_PARTIAL,
    TD_GAP_OVERWRITTEN,  /* between two snapshots */
    TD_GAP_MISSING,      /* written by the kernel, but not in the file */
    TD_GAP_UNSYNCED,     /* ahead of the first sync point */
    TD_GAP_OTHER_SOURCE, /* nothing is lost: bytes of a source that shares the sink and is not decoded */
    TD_GAP_WRAP,         /* TRBE stopped at the end of its room, until its interrupt was served */
    TD_GAP_DISABLED,     /* the kernel had tracing off, so whatever ran until it was back on is unknown */
    TD_GAP_COUNT,
};

/* An address and what it names: this group of fields, starting at the index that its kind gives. */
enum td_place_field {
    TD_PLACE_ADDRESS,
    TD_PLACE_DSO,
    TD_PLACE_DSO_OFFSET,
    TD_PLACE_SYMBOL, /* lasts until the reader closes, as does the source */
    TD_PLACE_SYMBOL_OFFSET,
    TD_PLACE_SOURCE,
    TD_PLACE_FIELDS,
};

/* More about a place's source: this group of fields, starting at the kind's _FILE index. Both last until
 * the reader closes. */
enum td_source_field {
    TD_SOURCE_FILE,    /* the full path */
    TD_SOURCE_INLINED, /* "FUNCTION at FILE:LINE" for each frame, innermost first, joined by " <- " */
    TD_SOURCE_FIELDS,
};

/* What a data address belongs to: this group of fields. */
enum td_variable_field {
    TD_VARIABLE_SYMBOL,
    TD_VARIABLE_OFFSET,
    TD_VARIABLE_MAPPING,
    TD_VARIABLE_START,
    TD_VARIABLE_FIELDS
};

/* Bits of the `events` fields. Traced flow has no such field: all of it retired. */
enum td_event {
    TD_EVENT_RETIRED = 1 << 1,
    TD_EVENT_L1D_MISS = 1 << 3,
    TD_EVENT_TLB_MISS = 1 << 5,
    TD_EVENT_NOT_TAKEN = 1 << 6,
    TD_EVENT_BRANCH_MISS = 1 << 7,
    TD_EVENT_LLC_MISS = 1 << 9,
    TD_EVENT_REMOTE = 1 << 10,
};

enum td_branch_field {
    TD_BRANCH_FROM = 0,             /* absent where the trace starts */
    TD_BRANCH_TO = TD_PLACE_FIELDS, /* absent where it stops */
    TD_BRANCH_KIND = 2 * TD_PLACE_FIELDS,
    TD_BRANCH_EVENTS,
    TD_BRANCH_EXCEPTION_TYPE, /* a td_exception, where the trace tells it */
    TD_BRANCH_FROM_FILE,
    TD_BRANCH_TO_FILE = TD_BRANCH_FROM_FILE + TD_SOURCE_FIELDS,
};

enum td_branch_kind {
    TD_BRANCH_JUMP,
    TD_BRANCH_CONDITIONAL,
    TD_BRANCH_INDIRECT,
    TD_BRANCH_CALL,
    TD_BRANCH_RETURN,
    TD_BRANCH_SYSCALL,
    TD_BRANCH_EXCEPTION, /* interrupts too */
    TD_BRANCH_EXCEPTION_RETURN,
    TD_BRANCH_FAR,
    TD_BRANCH_ABORT,
    TD_BRANCH_UNKNOWN,
    TD_BRANCH_DIRECT, /* a jump or a call: the trace does not say which */
};

/* The sorts of exception, by each architecture's own names. */
enum td_exception {
    TD_EXCEPTION_OTHER, /* the trace gives a number that is reserved, or the implementation's own */
    TD_EXCEPTION_IRQ,
    TD_EXCEPTION_NMI,
    TD_EXCEPTION_RESET,
    TD_EXCEPTION_DEBUG,
    TD_EXCEPTION_ALIGNMENT,
    TD_EXCEPTION_UNDEFINED, /* instruction */
    /* Arm's A and R profiles */
    TD_EXCEPTION_FIQ,
    TD_EXCEPTION_DATA_FAULT,
    TD_EXCEPTION_INSTRUCTION_FAULT,
    TD_EXCEPTION_TRAP,
    TD_EXCEPTION_SYSTEM_ERROR,
    TD_EXCEPTION_INSTRUCTION_DEBUG,
    TD_EXCEPTION_DATA_DEBUG,
    TD_EXCEPTION_DEBUG_HALT,
    /* Arm's M profile */
    TD_EXCEPTION_HARD_FAULT,
    TD_EXCEPTION_MEM_MANAGE,
    TD_EXCEPTION_BUS_FAULT,
    TD_EXCEPTION_USAGE_FAULT,
    TD_EXCEPTION_SECURE_FAULT,
    TD_EXCEPTION_PEND_SV,
    TD_EXCEPTION_SYS_TICK,
    TD_EXCEPTION_LAZY_FP,
    TD_EXCEPTION_LOCKUP,
    /* x86 */
    TD_EXCEPTION_PAGE_FAULT,
    TD_EXCEPTION_GENERAL_PROTECTION,
    TD_EXCEPTION_DIVIDE_ERROR,
    TD_EXCEPTION_BREAKPOINT,
    TD_EXCEPTION_OVERFLOW,
    TD_EXCEPTION_BOUND_RANGE,
    TD_EXCEPTION_DEVICE_NOT_AVAILABLE,
    TD_EXCEPTION_DOUBLE_FAULT,
    TD_EXCEPTION_INVALID_TSS,
    TD_EXCEPTION_SEGMENT_NOT_PRESENT,
    TD_EXCEPTION_STACK_FAULT,
    TD_EXCEPTION_FLOATING_POINT,
    TD_EXCEPTION_MACHINE_CHECK,
    TD_EXCEPTION_SIMD,
    TD_EXCEPTION_VIRTUALIZATION,
    TD_EXCEPTION_CONTROL_PROTECTION,
    TD_EXCEPTION_SMI,
    TD_EXCEPTION_VM_EXIT,
    TD_EXCEPTION_USER_INTERRUPT,
};

enum td_insn_field { TD_INSN_PLACE = 0, TD_INSN_TEXT = TD_PLACE_FIELDS, TD_INSN_FILE };

enum td_range_field {
    TD_RANGE_PLACE = 0,              /* the first instruction */
    TD_RANGE_LAST = TD_PLACE_FIELDS, /* the address of the last one, in the same mapping */
    TD_RANGE_COUNT,
    TD_RANGE_EVENTS, /* of the last instruction */
    TD_RANGE_FILE,
};

enum td_sample_field {
    TD_SAMPLE_PLACE = 0,
    TD_SAMPLE_WEIGHT = TD_PLACE_FIELDS, /* how many operations it stands for */
    TD_SAMPLE_OP,                       /* a td_op */
    TD_SAMPLE_EVENTS,
    TD_SAMPLE_ISSUE_LAT,
    TD_SAMPLE_XLAT_LAT,
    TD_SAMPLE_TOTAL_LAT,
    TD_SAMPLE_VADDR,
    TD_SAMPLE_DATA_SOURCE,
    TD_SAMPLE_DATA_SOURCE_NAME,
    TD_SAMPLE_FILE,
    TD_SAMPLE_VARIABLE = TD_SAMPLE_FILE + TD_SOURCE_FIELDS,
};

/* Every enter has one leave, and those of one stack are nested. */
enum td_call_field {
    TD_CALL_EVENT, /* a td_call_event */
    TD_CALL_DEPTH,
    TD_CALL_PLACE, /* the first instruction that was seen in the call; all absent for an unknown frame */
    TD_CALL_KIND = TD_CALL_PLACE + TD_PLACE_FIELDS, /* a td_call_kind */
    TD_CALL_STACK,                                  /* counts from 0, in order of appearance */
    TD_CALL_POSITION,
    TD_CALL_INSTRUCTIONS, /* this and the next two only on leaving */
    TD_CALL_DURATION,
    TD_CALL_PARTIAL,
    TD_CALL_FILE,
};

enum td_call_event { TD_CALL_ENTER, TD_CALL_LEAVE };

/* How a frame was entered or left. */
enum td_call_kind {
    TD_CALL_CALL,
    TD_CALL_SYSCALL,
    TD_CALL_EXCEPTION,
    TD_CALL_SIGNAL,
    TD_CALL_CALLBACK, /* from code that the trace does not show */
    TD_CALL_OPEN,     /* before the trace began, or while it was lost */
    /* The same, but learned too late to be shown in its place. It comes on an empty stack, and was the caller
     * of all that has run on that stack since the last outermost TD_CALL_OPEN. */
    TD_CALL_LATE,
    /* These three both leave and enter. */
    TD_CALL_TAIL_CALL,
    TD_CALL_JUMP, /* to another part of the same call, such as a cold one */
    TD_CALL_INLINE,
    /* These only leave. */
    TD_CALL_RETURN,
    TD_CALL_UNWIND, /* by longjmp or an exception */
    TD_CALL_LOST,
    TD_CALL_UNFINISHED, /* the trace ends first */
};

/* A `backtrace` item is followed by its `backtrace.frame` items, innermost first, and then by its
 * `backtrace.insn` items, which have the td_insn_field fields. */
enum td_backtrace_field {
    TD_BACKTRACE_REASON, /* a td_backtrace_reason */
    TD_BACKTRACE_PLACE,
    TD_BACKTRACE_EXCEPTION = TD_BACKTRACE_PLACE + TD_PLACE_FIELDS,
    TD_BACKTRACE_HANDLER,
    TD_BACKTRACE_FRAMES,
    TD_BACKTRACE_OMITTED,
    TD_BACKTRACE_SUMMARY,
    TD_BACKTRACE_FILE,
};

enum td_backtrace_reason {
    TD_BACKTRACE_END,
    TD_BACKTRACE_GAP,   /* the same, but trace was lost after it */
    TD_BACKTRACE_FAULT, /* an exception that flow never came back from, and that may be a fault */
    TD_BACKTRACE_SERVED_FAULT,
    TD_BACKTRACE_SIGNAL,
};

enum td_frame_field {
    TD_FRAME_NUMBER,
    TD_FRAME_PLACE,
    TD_FRAME_KIND = TD_FRAME_PLACE + TD_PLACE_FIELDS,
    TD_FRAME_FILE,
};

enum td_op { TD_OP_OTHER, TD_OP_LOAD, TD_OP_STORE, TD_OP_BRANCH, TD_OP_COUNT };

#endif
