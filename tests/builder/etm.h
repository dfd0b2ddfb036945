/* ETMv4 and ETE packets, for a unit with 4-byte context IDs and VMIDs and no speculation. */
#ifndef FIXTURE_ETM_H
#define FIXTURE_ETM_H

#include "sink.h"

enum {
    FX_ETM_EXCEPTION_CALL = 2,
    FX_ETM_EXCEPTION_INSTRUCTION_FAULT = 11,
    FX_ETM_EXCEPTION_DATA_FAULT = 12,
    FX_ETM_EXCEPTION_IRQ = 14,
};

enum fx_etm_address_form { FX_ETM_LONG64, FX_ETM_LONG32, FX_ETM_SHORT };

struct fx_etm_context {
    uint64_t el, context_id, vmid;
    bool is_secure, is_aarch32, has_context_id, has_vmid;
};

/* A-sync and Trace Info. */
void fx_etm_put_sync(struct fx_sink *out);
void fx_etm_put_trace_on(struct fx_sink *out);
void fx_etm_put_overflow(struct fx_sink *out);
void fx_etm_put_timestamp(struct fx_sink *out, uint64_t time);
/* An address packet must follow. */
void fx_etm_put_exception(struct fx_sink *out, uint64_t type);
void fx_etm_put_exception_return(struct fx_sink *out);
void fx_etm_put_context(struct fx_sink *out, const struct fx_etm_context *context);
/* An odd address is T32 code. */
void fx_etm_put_address(struct fx_sink *out, uint64_t address, enum fx_etm_address_form form);
void fx_etm_put_address_and_context(struct fx_sink *out, uint64_t address,
                                    const struct fx_etm_context *context);
/* `atoms` is E and N, oldest first. Uses the densest formats. */
void fx_etm_put_atoms(struct fx_sink *out, const char *atoms);

#endif
