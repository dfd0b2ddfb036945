/* Intel PT packets. */
#ifndef FIXTURE_PT_H
#define FIXTURE_PT_H

#include "sink.h"

enum fx_pt_ip_packet {
    FX_PT_TIP_PGD = 0x01,
    FX_PT_TIP = 0x0d,
    FX_PT_TIP_PGE = 0x11,
    FX_PT_FUP = 0x1d,
};

enum fx_pt_ip_form {
    FX_PT_NO_IP = 0,
    FX_PT_UPDATE16 = 1,
    FX_PT_UPDATE32 = 2,
    FX_PT_SIGN_EXTEND48 = 3,
    FX_PT_UPDATE48 = 4,
    FX_PT_FULL = 6,
};

enum { FX_PT_SHORT_TNT_BITS = 6 };

/* The shortest form that needs no earlier address. */
enum fx_pt_ip_form fx_pt_whole_form(uint64_t ip);

/* PSB to PSBEND. A NULL `time` leaves out the TSC; a NULL `ip` says that tracing is off. */
void fx_pt_put_sync(struct fx_sink *out, const uint64_t *time, const uint64_t *ip);
void fx_pt_put_ip(struct fx_sink *out, enum fx_pt_ip_packet packet, enum fx_pt_ip_form form, uint64_t ip);
/* `branches` is T and N, oldest first, and fits one packet. */
void fx_pt_put_short_tnt(struct fx_sink *out, const char *branches, size_t count);
void fx_pt_put_tsc(struct fx_sink *out, uint64_t time);
void fx_pt_put_cyc(struct fx_sink *out, uint64_t cycles);
void fx_pt_put_overflow(struct fx_sink *out);

#endif
