// The fast paths that are inlined at each access of checked device code. The slow paths are in
// csrc/device/sim/sanitizer. `%worker` points to the core's WorkerView.

func.func private @cufrt_check_scalar(!llvm.ptr, i64, i32, i32, i32, i64) attributes {passthrough = ["cold"]}
func.func private @cufrt_check_initialized(!llvm.ptr, i64, i32, i32, i32) attributes {passthrough = ["cold"]}
func.func private @cufrt_check_poisoned_local(!llvm.ptr, i64, i32, i32) -> i64 attributes {passthrough = ["cold"]}
func.func private @cufrt_check_add_shared(!llvm.ptr, i64, i64) attributes {passthrough = ["cold"]}

func.func private @cufrt_get_check_field(%worker: !llvm.ptr, %offset: i64) -> !llvm.ptr attributes {${inlined}} {
  %field = llvm.getelementptr %worker[%offset] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  return %field : !llvm.ptr
}

func.func private @cufrt_load_epoch(%worker: !llvm.ptr, %offset: i64) -> i32 attributes {${inlined}} {
  %field = fir.call @cufrt_get_check_field(%worker, %offset) : (!llvm.ptr, i64) -> !llvm.ptr
  %value = llvm.load %field : !llvm.ptr -> i32
  return %value : i32
}

// Loads a field that is constant while checked code runs.
func.func private @cufrt_load_constant(%worker: !llvm.ptr, %offset: i64) -> i64 attributes {${inlined}} {
  %field = fir.call @cufrt_get_check_field(%worker, %offset) : (!llvm.ptr, i64) -> !llvm.ptr
  %value = llvm.load %field invariant : !llvm.ptr -> i64
  return %value : i64
}

// While an entry runs `ordered_epoch` can only rise, and a stale value only means more slow paths.
func.func private @cufrt_load_ordered_epoch(%worker: !llvm.ptr) -> i32 attributes {${inlined}} {
  %ordered_at = arith.constant ${ordered_epoch} : i64
  %field = fir.call @cufrt_get_check_field(%worker, %ordered_at) : (!llvm.ptr, i64) -> !llvm.ptr
  %value = llvm.load %field invariant : !llvm.ptr -> i32
  return %value : i32
}

func.func private @cufrt_is_before_barrier(%worker: !llvm.ptr, %epoch: i32) -> i1 attributes {${inlined}} {
  %first_at = arith.constant ${block_first_epoch} : i64
  %span_at = arith.constant ${block_epoch_count} : i64
  %first = fir.call @cufrt_load_epoch(%worker, %first_at) : (!llvm.ptr, i64) -> i32
  %span = fir.call @cufrt_load_epoch(%worker, %span_at) : (!llvm.ptr, i64) -> i32
  %within = arith.subi %epoch, %first : i32
  %is_before = arith.cmpi ult, %within, %span : i32
  return %is_before : i1
}

func.func private @cufrt_get_shadowed_offset(%worker: !llvm.ptr, %address: i64) -> i64 attributes {${inlined}} {
  %start_at = arith.constant ${shadowed_start} : i64
  %start = fir.call @cufrt_load_constant(%worker, %start_at) : (!llvm.ptr, i64) -> i64
  %offset = arith.subi %address, %start : i64
  return %offset : i64
}

func.func private @cufrt_has_shadow(%worker: !llvm.ptr, %address: i64) -> i1 attributes {${inlined}} {
  %bytes_at = arith.constant ${shadowed_bytes} : i64
  %bytes = fir.call @cufrt_load_constant(%worker, %bytes_at) : (!llvm.ptr, i64) -> i64
  %offset = fir.call @cufrt_get_shadowed_offset(%worker, %address) : (!llvm.ptr, i64) -> i64
  %has_shadow = arith.cmpi ult, %offset, %bytes : i64
  return %has_shadow : i1
}

func.func private @cufrt_get_word_index(%worker: !llvm.ptr, %address: i64) -> i64 attributes {${inlined}} {
  %two = arith.constant 2 : i64
  %offset = fir.call @cufrt_get_shadowed_offset(%worker, %address) : (!llvm.ptr, i64) -> i64
  %word = arith.shrui %offset, %two : i64
  return %word : i64
}

// A shadow word is the epoch of the word's last write, and then that of a read.
func.func private @cufrt_get_shadow_word(%worker: !llvm.ptr, %address: i64) -> !llvm.ptr attributes {${inlined}} {
  %words_at = arith.constant ${shadow_words} : i64
  %first = fir.call @cufrt_load_constant(%worker, %words_at) : (!llvm.ptr, i64) -> i64
  %words = llvm.inttoptr %first : i64 to !llvm.ptr
  %word = fir.call @cufrt_get_word_index(%worker, %address) : (!llvm.ptr, i64) -> i64
  %shadow_word = llvm.getelementptr %words[%word] : (!llvm.ptr, i64) -> !llvm.ptr, i64
  return %shadow_word : !llvm.ptr
}

// True if `epoch` is the running thread's own, or is known to be ordered before it. With a
// `min_epoch` of 1, false for a shadow word that is not validated.
func.func private @cufrt_is_ordered(%worker: !llvm.ptr, %epoch: i32, %min_epoch: i32) -> i1 attributes {${inlined}} {
  %true = arith.constant true
  %ordered = fir.call @cufrt_load_ordered_epoch(%worker) : (!llvm.ptr) -> i32
  %shifted = arith.subi %epoch, %min_epoch : i32
  %shifted_limit = arith.subi %ordered, %min_epoch : i32
  %is_old = arith.cmpi ule, %shifted, %shifted_limit : i32
  cf.cond_br %is_old weights([99, 1]), ^ordered, ^recent
^ordered:
  return %true : i1
^recent:
  %own_at = arith.constant ${epoch} : i64
  %own = fir.call @cufrt_load_epoch(%worker, %own_at) : (!llvm.ptr, i64) -> i32
  %is_own = arith.cmpi eq, %epoch, %own : i32
  %is_before_barrier = fir.call @cufrt_is_before_barrier(%worker, %epoch) : (!llvm.ptr, i32) -> i1
  %is_ordered = arith.ori %is_own, %is_before_barrier : i1
  return %is_ordered : i1
}

// Checks a read of 4 or 8 bytes.
func.func private @cufrt_check_read(%worker: !llvm.ptr, %address: i64, %bytes: i32, %access: i32, %has_barriers: i1) attributes {${checker}} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %has_shadow = fir.call @cufrt_has_shadow(%worker, %address) : (!llvm.ptr, i64) -> i1
  cf.cond_br %has_shadow, ^shadowed, ^done
^shadowed:
  %write_at = fir.call @cufrt_get_shadow_word(%worker, %address) : (!llvm.ptr, i64) -> !llvm.ptr
  %read_at = llvm.getelementptr %write_at[1] : (!llvm.ptr) -> !llvm.ptr, i32
  %write = llvm.load %write_at : !llvm.ptr -> i32
  %write_is_ordered = fir.call @cufrt_is_ordered(%worker, %write, %one) : (!llvm.ptr, i32, i32) -> i1
  cf.cond_br %write_is_ordered, ^update, ^slow_path
^update:
  // Of several concurrent readers the first stays: a later write conflicts with it as well.
  %read = llvm.load %read_at : !llvm.ptr -> i32
  %ordered = fir.call @cufrt_load_ordered_epoch(%worker) : (!llvm.ptr) -> i32
  %is_old = arith.cmpi ule, %read, %ordered : i32
  cf.cond_br %is_old, ^replace, ^recent
^recent:
  %is_before = fir.call @cufrt_is_before_barrier(%worker, %read) : (!llvm.ptr, i32) -> i1
  %read_is_ordered = arith.andi %is_before, %has_barriers : i1
  cf.cond_br %read_is_ordered, ^replace, ^done
^replace:
  %own_at = arith.constant ${epoch} : i64
  %own = fir.call @cufrt_load_epoch(%worker, %own_at) : (!llvm.ptr, i64) -> i32
  llvm.store %own, %read_at : i32, !llvm.ptr
  return
^slow_path:
  %no_value = arith.constant 0 : i64
  fir.call @cufrt_check_scalar(%worker, %address, %bytes, %zero, %access, %no_value) : (!llvm.ptr, i64, i32, i32, i32, i64) -> ()
  return
^done:
  return
}

func.func private @cufrt_check_write(%worker: !llvm.ptr, %address: i64, %bytes: i32, %access: i32, %value: i64) attributes {${checker}} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %has_shadow = fir.call @cufrt_has_shadow(%worker, %address) : (!llvm.ptr, i64) -> i1
  cf.cond_br %has_shadow, ^shadowed, ^done
^shadowed:
  %write_at = fir.call @cufrt_get_shadow_word(%worker, %address) : (!llvm.ptr, i64) -> !llvm.ptr
  %read_at = llvm.getelementptr %write_at[1] : (!llvm.ptr) -> !llvm.ptr, i32
  %write = llvm.load %write_at : !llvm.ptr -> i32
  %read = llvm.load %read_at : !llvm.ptr -> i32
  %write_is_ordered = fir.call @cufrt_is_ordered(%worker, %write, %one) : (!llvm.ptr, i32, i32) -> i1
  %read_is_ordered = fir.call @cufrt_is_ordered(%worker, %read, %zero) : (!llvm.ptr, i32, i32) -> i1
  %is_fast = arith.andi %write_is_ordered, %read_is_ordered : i1
  cf.cond_br %is_fast, ^update, ^slow_path
^update:
  %own_at = arith.constant ${epoch} : i64
  %writers_at = arith.constant ${writers} : i64
  %own = fir.call @cufrt_load_epoch(%worker, %own_at) : (!llvm.ptr, i64) -> i32
  llvm.store %own, %write_at : i32, !llvm.ptr
  %first = fir.call @cufrt_load_constant(%worker, %writers_at) : (!llvm.ptr, i64) -> i64
  %writers = llvm.inttoptr %first : i64 to !llvm.ptr
  %word = fir.call @cufrt_get_word_index(%worker, %address) : (!llvm.ptr, i64) -> i64
  %writer_at = llvm.getelementptr %writers[%word] : (!llvm.ptr, i64) -> !llvm.ptr, i16
  %writer = arith.trunci %access : i32 to i16
  llvm.store %writer, %writer_at : i16, !llvm.ptr
  return
^slow_path:
  %flags = arith.constant ${ACCESS_WRITES} : i32
  fir.call @cufrt_check_scalar(%worker, %address, %bytes, %flags, %access, %value) : (!llvm.ptr, i64, i32, i32, i32, i64) -> ()
  return
^done:
  return
}

// Checks a read whose value is used. The first word rules out the poison value nearly always.
func.func private @cufrt_check_use(%worker: !llvm.ptr, %address: i64, %bytes: i32, %access: i32, %has_barriers: i1, %flags: i32) attributes {${checker}} {
  fir.call @cufrt_check_read(%worker, %address, %bytes, %access, %has_barriers) : (!llvm.ptr, i64, i32, i32, i1) -> ()
  %pointer = llvm.inttoptr %address : i64 to !llvm.ptr
  %word = llvm.load %pointer : !llvm.ptr -> i32
  %poison = arith.constant ${UNSET_WORD} : i32
  %is_poison = arith.cmpi eq, %word, %poison : i32
  fir.if %is_poison {
    fir.call @cufrt_check_initialized(%worker, %address, %bytes, %flags, %access) : (!llvm.ptr, i64, i32, i32, i32) -> ()
  }
  return
}

// Checks a local variable, whose value is `bits`, against `poison`. Returns the bits to go on with.
func.func private @cufrt_check_local(%worker: !llvm.ptr, %bits: i64, %poison: i64, %is_certain: i32, %access: i32) -> i64 attributes {${inlined}} {
  %is_poison = arith.cmpi eq, %bits, %poison : i64
  cf.cond_br %is_poison, ^slow_path, ^initialized
^slow_path:
  %replaced = fir.call @cufrt_check_poisoned_local(%worker, %bits, %is_certain, %access) : (!llvm.ptr, i64, i32, i32) -> i64
  return %replaced : i64
^initialized:
  return %bits : i64
}

func.func private @cufrt_check_shared(%worker: !llvm.ptr, %address: i64, %bytes: i64) attributes {${inlined}} {
  %zero = arith.constant 0 : i32
  %write_at = fir.call @cufrt_get_shadow_word(%worker, %address) : (!llvm.ptr, i64) -> !llvm.ptr
  %write = llvm.load %write_at : !llvm.ptr -> i32
  %is_invalid = arith.cmpi eq, %write, %zero : i32
  fir.if %is_invalid {
    fir.call @cufrt_check_add_shared(%worker, %address, %bytes) : (!llvm.ptr, i64, i64) -> ()
  }
  return
}

// Starts the epoch of a new thread, or of a new iteration of a kernel loop.
func.func private @cufrt_check_next_epoch(%worker: !llvm.ptr) attributes {${inlined}} {
  %step_at = arith.constant ${epoch_step} : i64
  %step = fir.call @cufrt_load_epoch(%worker, %step_at) : (!llvm.ptr, i64) -> i32
  %own_at = arith.constant ${epoch} : i64
  %last_at = arith.constant ${last_epoch} : i64
  %own = fir.call @cufrt_get_check_field(%worker, %own_at) : (!llvm.ptr, i64) -> !llvm.ptr
  %last = fir.call @cufrt_get_check_field(%worker, %last_at) : (!llvm.ptr, i64) -> !llvm.ptr
  %previous = llvm.load %last : !llvm.ptr -> i32
  %next = arith.addi %previous, %step : i32
  llvm.store %next, %last : i32, !llvm.ptr
  llvm.store %next, %own : i32, !llvm.ptr
  return
}
