#include "core/places/apk.h"

#include "core/places/file_index.h"
#include "core/places/images.h"
#include "core/places/packed.h"

static bool list_library(void *context, const struct packed_member *member)
{
    enum { SMALLEST_PAGE = 4096 };
    struct image *apk = context;
    if (member->offset % SMALLEST_PAGE || !member->size) /* it cannot be mapped */
        return true;
    const char *path = catalog_format(apk->catalog, "%s" MEMBER_MARK "%s", apk->is.name.data, member->name);
    return path && catalog_allocated(
                       apk->catalog,
                       ARRAY_PUSH(apk->members, (struct apk_member){member->offset, member->size, path}));
}

void apk_name_library(struct mapping *mapping)
{
    struct image *apk = mapping->image;
    struct string name = apk->is.name;
    if (name.size < 4 || strcmp(name.data + name.size - 4, ".apk") != 0 || !mapping->offset)
        return;
    struct td_error error = {0};
    if (!(apk->stages & STAGE_FILE) && td_image_path(&apk->shown))
        packed_list(apk->path, list_library, apk, &error);
    if (error.status != TD_OK)
        catalog_warn(apk->catalog, "%s cannot be read as a zip file: %s", apk->origin, error.message);
    /* They are listed in the order of their offsets. */
    size_t rank = ARRAY_RANK(apk->members, offset, mapping->offset);
    const struct apk_member *member = rank ? &apk->members.items[rank - 1] : NULL;
    if (!member || mapping->offset - member->offset >= member->size)
        return;
    struct image *library =
        catalog_image(apk->catalog, (struct image_identity){.kind = IMAGE_FILE,
                                                            .name = {member->path, strlen(member->path)}});
    if (!library)
        return;
    library->apk_origin = apk->origin;
    mapping->image = library;
    mapping->offset -= member->offset;
}
