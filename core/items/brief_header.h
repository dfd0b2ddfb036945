/* The trace header, folded for a person. */
#ifndef CORE_ITEMS_BRIEF_HEADER_H
#define CORE_ITEMS_BRIEF_HEADER_H

#include "core/items/header.h"

void emit_brief_header(struct job *job, const struct header *header);

#endif
