/* The types of descriptors' elements, as the built-in kernels take them. */
#pragma once
#include "base/descriptor.h"
#include "device/array_kernels/arguments.h"

ElementType get_element_type(const Descriptor *array);

/* False if an assignment copies the bytes of each element. */
bool needs_conversion(const Descriptor *to, const Descriptor *from);

/* Returns 0 if the types agree or can be converted; otherwise an error, with cufrt_error() set. */
int check_conversion(const Descriptor *to, const Descriptor *from);

/* True for REAL(10) and COMPLEX(10), with which a GPU cannot compute. */
bool is_host_only_type(const Descriptor *array);
