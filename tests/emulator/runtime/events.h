/* The CUDA calls for events. */
#pragma once

/* Destroys every event. */
void events_reset(void);
