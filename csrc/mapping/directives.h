/* Counts how often each OpenACC or OpenMP directive runs, and the bytes that it transfers. */
#pragma once
#include "ledger/sites.h"

/* `model` is MODEL_OPENACC or MODEL_OPENMP. `site` must be the directive's, without callers. */
void directive_record_execution(Site site, uint16_t model);
void directive_record_transfer(Site site, uint16_t model, size_t to_device, size_t to_host);
