/* What other bindings may do with a batch of vlroute.native.files. */
#ifndef VLR_BINDINGS_FILES_H
#define VLR_BINDINGS_FILES_H

#include "bindings/binding.h"
#include "core/files.h"

/* File `number`, from 1, of the batch that is argument 1. It is valid until the batch is closed. */
const vlr_file *vlr_check_file(lua_State *L, lua_Integer number);

#endif
