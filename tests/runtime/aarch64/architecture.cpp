#include "tests/runtime/architecture.h"
