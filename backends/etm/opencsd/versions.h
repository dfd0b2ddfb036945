/*
 * How the releases of OpenCSD differ, from 1.2.0 on. No other file tests the version of the library's
 * headers. A release that misreads something is corrected where the packet's bytes allow it. Otherwise the
 * code that meets the packet compares the loaded version, and reports an error that names the one needed.
 */
#ifndef ETM_VERSIONS_H
#define ETM_VERSIONS_H

#include "base/common.h"

#include <opencsd/c_api/opencsd_c_api.h>

/* As ocsd_get_version() gives them. */
#define OPENCSD(major, minor, patch) ((major) << 16 | (minor) << 8 | (patch))
#define OPENCSD_HAS_ITE (OCSD_VER_NUM >= OPENCSD(1, 4, 0))

#define UPGRADE_ADVICE "build tracedump with a newer OpenCSD"

enum {
    /* Older ones walk the code that follows a context packet before they let out its element. */
    LIBRARY_REPORTS_CONTEXT_FIRST = OPENCSD(1, 2, 1),
    /* Older ones take Root state for Secure, and Realm state for Non-secure. */
    LIBRARY_KNOWS_REALMS = OPENCSD(1, 3, 0),
    /* Older ones drop bit 63, and clear the bits above a timestamp of seven or eight bytes. */
    LIBRARY_READS_LONG_TIMESTAMPS = OPENCSD(1, 3, 2),
    /* Older ones take the fourth byte of a PTM waypoint's address for the fifth. */
    LIBRARY_READS_LONG_WAYPOINTS = OPENCSD(1, 3, 3),
};

/* An element's `security_level`. The library's own names for the last two came in 1.3.0. */
enum security_state { SECURITY_SECURE, SECURITY_NON_SECURE, SECURITY_ROOT, SECURITY_REALM };

static inline bool etm4_updates_context(const ocsd_etmv4_i_pkt *packet)
{
    return packet->context.updated && packet->type >= ETM4_PKT_I_CTXT &&
           packet->type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1;
}

/* Of an ETMv4 packet that updates the context. The NSE bit comes from the packet's bytes, because the
 * library's struct lacks it before 1.3.0. */
static inline enum security_state packet_security_state(const ocsd_etmv4_i_pkt *packet, const uint8_t *bytes)
{
    enum { NSE = 1 << 3 };
    unsigned address_size = packet->type == ETM4_PKT_I_CTXT               ? 0
                            : packet->type < ETM4_PKT_I_ADDR_CTXT_L_64IS0 ? 4
                                                                          : 8;
    return (bytes[1 + address_size] & NSE ? SECURITY_ROOT : SECURITY_SECURE) | packet->context.NS;
}

/* The value of an ETMv4 timestamp packet, which replaces the low bits of the one before it. */
static inline uint64_t packet_timestamp(const uint8_t *bytes, uint64_t previous)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < 8; i++) {
        value |= (uint64_t)(bytes[1 + i] & 0x7f) << 7 * i;
        if (!(bytes[1 + i] & 0x80))
            return value | (previous & ~low_bits(7 * (i + 1)));
    }
    return value | (uint64_t)bytes[9] << 56;
}

/* Every release has the low 49 bits of a timestamp right. `latest` is that timestamp, or a later one with no
 * instruction between them. 2^49 ticks are over six days at 1 GHz. */
static inline uint64_t element_timestamp(const ocsd_generic_trace_elem *element, uint64_t latest)
{
    return latest - ((latest - element->timestamp) & low_bits(49));
}

static inline bool is_long_waypoint(const ocsd_ptm_pkt *packet, uint32_t size)
{
    return packet->type == PTM_PKT_WPOINT_UPDATE && size > 4;
}

#endif
