/* The flags of an OpenACC data clause, which generated code passes to the core. */
#pragma once

enum {
  CLAUSE_CREATES = 1, /* if clear, the data must be present */
  CLAUSE_COPIES_IN = 2,
  CLAUSE_COPIES_OUT = 4,
  CLAUSE_ZEROES = 8,
  CLAUSE_MAY_BE_ABSENT = 16, /* NO_CREATE and IF_PRESENT */
  CLAUSE_ONLY_ATTACHES = 32, /* or only detaches */
  CLAUSE_FINALIZES = 64,
  CLAUSE_IS_DEVICE_POINTER = 128,
  CLAUSE_IS_IMPLICIT = 256,
  CLAUSE_IS_COMPONENT = 512 /* if its parent is present, use the device's descriptor */
};

/* The `openacc` module has the same numbers. */
enum {
  ACC_DEVICE_NONE,
  ACC_DEVICE_DEFAULT,
  ACC_DEVICE_HOST,
  ACC_DEVICE_NOT_HOST,
  ACC_DEVICE_NVIDIA
};
