/* The one place that makes OpenCSD's objects, with the lock and the version checks that they need. */
#ifndef ETM_LIBRARY_H
#define ETM_LIBRARY_H

#include "backends/etm/opencsd/versions.h"
#include "backends/etm/units.h"

void library_version_text(char *text, size_t size);

/* False, with the reason, if the loaded library's structs may differ from those that we were built with. */
bool library_fits_build(char *reason, size_t size);
bool library_versions_agree(uint32_t built, uint32_t loaded);

/* A tree holds one decoder, and is fed the bytes of one source. Each is NULL if the library refuses the
 * unit's configuration. */
dcd_tree_handle_t library_packet_tree(const struct unit *unit, FnDefPktDataMon on_packet, void *context);
dcd_tree_handle_t library_element_tree(const struct unit *unit, FnTraceElemIn on_element, void *context);
void library_free_tree(dcd_tree_handle_t tree);

/* Gives a tree its way to code, and empties its cache of what it has read. */
bool library_set_code_reader(dcd_tree_handle_t tree, Fn_MemAcc_CB read, void *context);

/* False after a fault that only a reset clears. */
static inline bool library_feed(dcd_tree_handle_t tree, uint64_t index, const uint8_t *data, size_t size)
{
    uint32_t used = 0;
    ocsd_datapath_resp_t response =
        ocsd_dt_process_data(tree, OCSD_OP_DATA, (ocsd_trc_index_t)index, (uint32_t)size, data, &used);
    return OCSD_DATA_RESP_IS_CONT(response) && used == size;
}

static inline void library_signal(dcd_tree_handle_t tree, ocsd_datapath_op_t operation)
{
    ocsd_dt_process_data(tree, operation, 0, 0, NULL, NULL);
}

#endif
