/* The kinds of the event level. */
#ifndef PT_EVENT_KINDS_H
#define PT_EVENT_KINDS_H

#include "core/model/kinds.h"

enum pt_event_kind {
    PT_ENABLED,
    PT_DISABLED,
    PT_ASYNC_DISABLED,
    PT_ASYNC_BRANCH,
    PT_OVERFLOW,
    PT_STOP,
    PT_EXEC_MODE,
    PT_IFLAGS,
    PT_TSX,
    PT_PAGING,
    PT_VMCS,
    PT_PTWRITE,
    PT_CBR,
    PT_MWAIT,
    PT_PWRE,
    PT_EXSTOP,
    PT_PWRX,
    PT_MNT,
    PT_TRIG,
    PT_PEBS,
    PT_CFE, /* of a type that has no name here */
    PT_INTERRUPT,
    PT_IRET,
    PT_SMI,
    PT_RSM,
    PT_SIPI,
    PT_INIT,
    PT_VMENTRY,
    PT_VMEXIT,
    PT_SHUTDOWN,
    PT_UINTR,
    PT_UIRET,
    PT_SWINTR,
    PT_SYSCALL,
    PT_EVENT_KINDS,
};

/* Every event starts with its place and the counter. Its own fields follow, and last the source's. */
enum { PT_EVENT_PLACE = 0, PT_EVENT_TSC = TD_PLACE_FIELDS, PT_EVENT_OWN };

enum pt_transaction { PT_TSX_BEGIN, PT_TSX_COMMIT, PT_TSX_ABORT };

static inline enum pt_transaction transaction_state(bool is_aborted, bool is_inside)
{
    return is_aborted ? PT_TSX_ABORT : is_inside ? PT_TSX_BEGIN : PT_TSX_COMMIT;
}

extern const struct td_kind pt_event_kinds[PT_EVENT_KINDS];

#endif
