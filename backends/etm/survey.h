#include "backends/etm/frames.h"
#include "core/model/backend.h"

#define frame_reader_at(recording, bytes, stream, run, begin)                                                \
    frame_reader_of_run(recording, bytes, stream, run)
