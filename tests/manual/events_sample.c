#include "events/events-from-an-engine.inc"
