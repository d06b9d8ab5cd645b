/* Counts the live data, streams and events of each site, for the detection of growth. */
#pragma once
#include "ledger/sites.h"

void site_statistics_record_launch(Site site);
void site_statistics_add(Site site, uint16_t kind, size_t bytes);
void site_statistics_remove(Site site, size_t bytes, Site free_site);
void site_statistics_record_leak(Site site);

/* Stores the allocation site and the free site of the most recently freed data of the variable
 * `name`. */
void site_statistics_find_last_free(const char *name, Site *allocated, Site *freed);

/* Call after site_statistics_add() for data. Takes a sample at geometrically increasing
 * intervals. */
void site_statistics_take_sample(void);

/* Inserts `site` into `sample`, which keeps the sites with the highest counts in descending
 * order. */
void sample_insert_site(SampleRecord *sample, Site site, uint32_t count);
