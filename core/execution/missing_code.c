#include "core/execution/missing_code.h"

#include "core/places/images.h"

#include <inttypes.h>

static const char *advice_for(const struct recording *recording, const struct region *region)
{
    if (!region->image)
        return recording->container == CONTAINER_PERF
                   ? "record with MMAP and context-switch records, or give the code with --image FILE@ADDRESS"
                   : "give the code with --image FILE[@ADDRESS]";
    switch (image_of(region->image)->is.kind) {
    case IMAGE_ANONYMOUS:
        return "run perf inject --jit, or give a copy of that memory with --image FILE@ADDRESS";
    case IMAGE_KERNEL:
        return "record with --kcore, or give the kernel with --vmlinux FILE";
    case IMAGE_MODULE:
    case IMAGE_KSYMBOL:
        return "record with --kcore";
    default:
        return "give its directory with --symdir DIR, or use --symfs or --buildid-dir";
    }
}

/* Where nothing is mapped, the cause is often that the wrong process, or none, was looked in. */
static const struct td_text *describe_process(struct job *job, const struct td_context *context)
{
    if (context->known & TD_KNOWN_PID)
        return job_format_text(job, "in process %" PRId32, context->pid);
    if (context->known & TD_KNOWN_TID)
        return job_format_text(job, "no record gives the process of thread %" PRId32, context->tid);
    return job_format_text(job, "no record says which thread ran");
}

static struct td_item *report_absent_file(struct job *job, uint64_t offset, const struct region *region,
                                          uint64_t address)
{
    struct td_item *item =
        emit_error(job, offset, TD_CAUSE_NO_IMAGE, image_want_of_code(image_of(region->image)),
                   advice_for(job->recording, region));
    item->values[TD_ERROR_DSO].image = region->image;
    item->present |= BIT(TD_ERROR_DSO);
    item_set_text(item, TD_ERROR_DETAIL,
                  job_format_text(job, "mapped at 0x%" PRIx64 "-0x%" PRIx64 ", dso offset 0x%" PRIx64,
                                  region->mapping_start, region->mapping_end,
                                  region_dso_offset(region, address)));
    return item;
}

static struct td_item *report_two_binaries(struct job *job, uint64_t offset, const struct region *region)
{
    struct td_item *item =
        emit_error(job, offset, TD_CAUSE_NO_SETTING,
                   "two binaries lay at an address, and the trace has no time to tell them apart by",
                   "record with timestamps, or give the one that ran with --image FILE@ADDRESS");
    const struct td_text *first = &region->candidates[0]->name, *second = &region->candidates[1]->name;
    item_set_text(item, TD_ERROR_DETAIL,
                  job_format_text(job, "%.*s, then %.*s", (int)first->size, first->data, (int)second->size,
                                  second->data));
    return item;
}

static struct td_item *report_unmapped(const struct tracker *tracker, uint64_t offset,
                                       const struct region *region)
{
    struct job *job = tracker->job;
    if (tracker_in_guest(tracker))
        return emit_error(job, offset, TD_CAUSE_NO_IMAGE, "the trace reaches a guest's code",
                          "give the guest's code with --image FILE@ADDRESS");
    if (tracker->has_mixed_processes)
        return emit_error(
            job, offset, TD_CAUSE_NO_SETTING,
            "several processes ran on this CPU, and the trace has no time to tell them apart by",
            "record with timestamps, or with --per-thread");
    struct td_item *item =
        emit_error(job, offset, TD_CAUSE_NO_IMAGE, "the trace reaches an address where nothing is mapped",
                   advice_for(job->recording, region));
    if (job->recording->container == CONTAINER_PERF)
        item_set_text(item, TD_ERROR_DETAIL, describe_process(job, &tracker->shown.context));
    return item;
}

void report_missing_code(struct tracker *tracker, uint64_t offset, uint64_t address)
{
    struct region region = places_region(tracker->job->places, tracker->moment, address);
    tracker_publish(tracker);
    struct td_item *item = region.image           ? report_absent_file(tracker->job, offset, &region, address)
                           : region.candidates[0] ? report_two_binaries(tracker->job, offset, &region)
                                                  : report_unmapped(tracker, offset, &region);
    item_set(item, TD_ERROR_ADDRESS, address);
}
