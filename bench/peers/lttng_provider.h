// An LTTng tracepoint of two integers. LTTng includes this file several times.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "bench/peers/lttng_provider.h"

#if !defined(BENCH_LTTNG_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_LTTNG_PROVIDER_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, hit, LTTNG_UST_TP_ARGS(uint64_t, left, uint64_t, payload),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, left, left)
                                                   lttng_ust_field_integer(uint64_t, payload,
                                                                           payload)))

#endif

#include <lttng/tracepoint-event.h>
