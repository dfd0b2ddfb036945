/* Android maps a library straight from the APK that holds it. simpleperf records that as APK!/LIBRARY, but
 * perf records only the APK and an offset in it. */
#ifndef PLACES_APK_H
#define PLACES_APK_H

#include "core/places/catalog.h"
#include "core/places/spaces.h"

/* Turns a mapping of an APK into one of the library at that offset, if the APK is found. It is for the thread
 * that builds the machine. */
void apk_name_library(struct mapping *mapping);

#endif
