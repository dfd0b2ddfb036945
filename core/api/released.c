/* Programs that were built on 0.1.0 do not say how large their structs are, so they get the members of then.
 */
#include <tracedump/tracedump.h>

#define SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof((type *)0)->member)

bool(td_format_get)(size_t index, struct td_format *format)
{
    return td_format_get_sized(index, format, SIZE_THROUGH(struct td_format, library_version));
}

bool(td_reader_format)(const struct td_reader *reader, struct td_format *format)
{
    return td_reader_format_sized(reader, format, SIZE_THROUGH(struct td_format, library_version));
}

bool(td_reader_next_absence)(const struct td_reader *reader, size_t *position, struct td_absence *absence)
{
    return td_reader_next_absence_sized(reader, position, absence,
                                        SIZE_THROUGH(struct td_absence, has_namesake));
}
