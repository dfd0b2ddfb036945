#include "core/execution/missing_code.h"

#include "core/places/images.h"

#include <inttypes.h>

static const char *advice_for_image(const struct advice *advice, const struct td_image *image)
{
    enum image_kind kind = image_of(image)->is.kind;
    bool has_file = td_image_path(image);
    if (image_of(image)->two_ids)
        return GIVE_THE_ONE_THAT_RAN;
    if (image_of(image)->has_rivals)
        return "give the directory of the one that ran with `symdirs`, ahead of the others";
    if (kind == IMAGE_ANONYMOUS)
        return advice->generated;
    if (kind == IMAGE_KSYMBOL || (kind == IMAGE_MODULE && has_file))
        return advice->kernel_memory;
    if (has_file)
        return kind == IMAGE_KERNEL ? advice->kernel_memory
                                    : "check that the file is the one that ran, and whole";
    return kind == IMAGE_KERNEL ? advice->kernel : kind == IMAGE_VDSO ? advice->vdso : advice->binary;
}

static const char *advice_for_unmapped(const struct recording *recording, const struct td_context *context,
                                       uint64_t address)
{
    const struct advice *advice = &recording->advice;
    if (recording->container == CONTAINER_PERF && address >> 63)
        return advice->kernel_memory;
    bool lacks_process = !(context->known & TD_KNOWN_PID) && advice->for_lack[TD_LACK_THREAD];
    return advice->for_lack[lacks_process ? TD_LACK_THREAD : TD_LACK_BINARY];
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
                   advice_for_image(&job->recording->advice, region->image));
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
    struct td_item *item = emit_error(
        job, offset, TD_CAUSE_NO_SETTING,
        "two binaries lay at an address, and the trace has no time exact enough to tell them apart by",
        job->recording->advice.two_binaries);
    const struct td_text *first = &region->candidates[0]->name, *second = &region->candidates[1]->name;
    item_set_text(item, TD_ERROR_DETAIL,
                  job_format_text(job, "%.*s, then %.*s", (int)first->size, first->data, (int)second->size,
                                  second->data));
    return item;
}

static bool has_disputed_process(const struct tracker *tracker)
{
    return tracker->has_disputed_thread && tracker->moment.pid == NO_THREAD;
}

static struct td_item *report_unmapped(const struct tracker *tracker, uint64_t offset, uint64_t address)
{
    struct job *job = tracker->job;
    if (tracker_in_guest(tracker))
        return emit_error(job, offset, TD_CAUSE_NO_IMAGE, "the trace reaches a guest's code",
                          "give the guest's code in `images` as FILE@ADDRESS");
    if (tracker->may_be_guest)
        return emit_error(
            job, offset, TD_CAUSE_NO_SETTING,
            "a thread that runs a guest enters user code, which may be the guest's or the host's",
            "give the code that ran in `images` as FILE@ADDRESS");
    if (has_disputed_process(tracker))
        return emit_error(job, offset, TD_CAUSE_NO_SETTING,
                          "the trace's context ID names one process, and the records another",
                          "record outside any container, and check that no records were lost");
    if (tracker->has_mixed_processes)
        return emit_error(
            job, offset, TD_CAUSE_NO_SETTING,
            "several processes ran on this CPU, and the trace has no time to tell them apart by",
            job->recording->advice.for_lack[TD_LACK_THREAD]);
    struct td_item *item =
        emit_error(job, offset, TD_CAUSE_NO_IMAGE, "the trace reaches an address where nothing is mapped",
                   advice_for_unmapped(job->recording, &tracker->shown.context, address));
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
                                                  : report_unmapped(tracker, offset, address);
    item_set(item, TD_ERROR_ADDRESS, address);
}

void report_ambiguous_code(struct tracker *tracker, uint64_t offset, uint64_t address)
{
    if ((!tracker->moment.span && !has_disputed_process(tracker)) || tracker_in_guest(tracker))
        return;
    struct region region = places_region(tracker->job->places, tracker->moment, address);
    if (!region.image &&
        (region.candidates[0] || tracker->has_mixed_processes || has_disputed_process(tracker)))
        report_missing_code(tracker, offset, address);
}
