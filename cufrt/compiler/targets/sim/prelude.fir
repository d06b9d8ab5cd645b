// The part of the device interface that is inlined into code for the simulated device.
// `%worker` points to the core's WorkerView.

func.func private @cufrt_sim_index_address(%worker: !llvm.ptr, %which: i32) -> !llvm.ptr
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  %indices = llvm.getelementptr %worker[${indices}] : (!llvm.ptr) -> !llvm.ptr, i8
  %address = llvm.getelementptr %indices[%which] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  return %address : !llvm.ptr
}

func.func private @cufrt_sim_publish_index(%worker: !llvm.ptr, %which: i32, %index: i32)
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  %address = fir.call @cufrt_sim_index_address(%worker, %which) : (!llvm.ptr, i32) -> !llvm.ptr
  llvm.store %index, %address : i32, !llvm.ptr
  return
}

func.func private @cufrt_device_index(%worker: !llvm.ptr, %which: i32) -> i32
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  %address = fir.call @cufrt_sim_index_address(%worker, %which) : (!llvm.ptr, i32) -> !llvm.ptr
  %index = llvm.load %address : !llvm.ptr -> i32
  return %index : i32
}

func.func private @cufrt_device_dynamic_shared(%worker: !llvm.ptr) -> !fir.ref<i8>
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  %field = llvm.getelementptr %worker[${shared}] : (!llvm.ptr) -> !llvm.ptr, i8
  %area = llvm.load %field : !llvm.ptr -> !llvm.ptr
  %address = fir.convert %area : (!llvm.ptr) -> !fir.ref<i8>
  return %address : !fir.ref<i8>
}

func.func private @cufrt_sim_static_shared(%worker: !llvm.ptr, %offset: i64, %bytes: i64) -> !fir.ref<i8>
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  %start = fir.call @cufrt_device_dynamic_shared(%worker) : (!llvm.ptr) -> !fir.ref<i8>
  %area = fir.convert %start : (!fir.ref<i8>) -> !fir.ref<!fir.array<?xi8>>
  %address = fir.coordinate_of %area, %offset : (!fir.ref<!fir.array<?xi8>>, i64) -> !fir.ref<i8>
  return %address : !fir.ref<i8>
}

func.func private @cufrt_device_next_iteration() attributes {llvm.linkage = #llvm.linkage<internal>} {
  return
}

// Threads run one at a time, so each adds its own part to a reduction's total.
func.func private @cufrt_device_reduce_block(%word: i64, %bytes: i32, %combine: !fir.ref<i8>) -> i64
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  return %word : i64
}

func.func private @cufrt_device_store_block_result(%word: i64, %scratch: i64, %slot: i32)
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  return
}

func.func private @cufrt_device_is_last_block(%scratch: i64) -> i1
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  %true = arith.constant true
  return %true : i1
}

func.func private @cufrt_device_reduce_grid(%word: i64, %bytes: i32, %combine: !fir.ref<i8>,
                                            %identity: i64, %scratch: i64, %slot: i32) -> i64
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  return %word : i64
}

func.func private @cufrt_device_holds_result() -> i1
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  %true = arith.constant true
  return %true : i1
}

func.func private @cufrt_device_has_one_result() -> i1
    attributes {llvm.linkage = #llvm.linkage<internal>} {
  %false = arith.constant false
  return %false : i1
}
