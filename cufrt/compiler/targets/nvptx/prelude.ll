; The device interface, and the little of flang's runtime that kernels need, for NVIDIA GPUs.
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@cufrt_dynamic_shared = external addrspace(3) global [0 x i8], align 16
@warp_results = internal addrspace(3) global [32 x i64] undef, align 8
@no_name = private constant [1 x i8] zeroinitializer

declare void @__assertfail(ptr, ptr, i32, ptr, i64)

define void @cufrt_device_next_iteration() alwaysinline {
  ret void
}

define ptr @cufrt_device_dynamic_shared() alwaysinline {
  ret ptr addrspacecast (ptr addrspace(3) @cufrt_dynamic_shared to ptr)
}

; Thread, block, block shape and grid shape, each x, y, z. Fortran counts the first two from 1.
define i32 @cufrt_device_index(i32 %which) alwaysinline {
  %r0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %r1 = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %r2 = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %r3 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %r4 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %r5 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %r6 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %r7 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %r8 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
  %r9 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %r10 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %r11 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.z()
  %v0 = insertelement <12 x i32> poison, i32 %r0, i32 0
  %v1 = insertelement <12 x i32> %v0, i32 %r1, i32 1
  %v2 = insertelement <12 x i32> %v1, i32 %r2, i32 2
  %v3 = insertelement <12 x i32> %v2, i32 %r3, i32 3
  %v4 = insertelement <12 x i32> %v3, i32 %r4, i32 4
  %v5 = insertelement <12 x i32> %v4, i32 %r5, i32 5
  %v6 = insertelement <12 x i32> %v5, i32 %r6, i32 6
  %v7 = insertelement <12 x i32> %v6, i32 %r7, i32 7
  %v8 = insertelement <12 x i32> %v7, i32 %r8, i32 8
  %v9 = insertelement <12 x i32> %v8, i32 %r9, i32 9
  %v10 = insertelement <12 x i32> %v9, i32 %r10, i32 10
  %v11 = insertelement <12 x i32> %v10, i32 %r11, i32 11
  %register = extractelement <12 x i32> %v11, i32 %which
  %is_position = icmp ult i32 %which, ${INDEX_BLOCK_DIM}
  %first = zext i1 %is_position to i32
  %value = add i32 %register, %first
  ret i32 %value
}

define i64 @cufrt_device_clock() alwaysinline {
  %ticks = call i64 @llvm.nvvm.read.ptx.sreg.clock64()
  ret i64 %ticks
}

define void @cufrt_device_fence() alwaysinline {
  call void @llvm.nvvm.membar.sys()
  ret void
}

define i32 @cufrt_device_barrier(i32 %kind, i32 %vote, ptr %file, i32 %line) alwaysinline convergent {
  %yes = icmp ne i32 %vote, 0
  switch i32 %kind, label %plain [ i32 ${BARRIER_AND}, label %and  i32 ${BARRIER_OR}, label %or
                                   i32 ${BARRIER_COUNT}, label %count ]
plain:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret i32 0
and:
  %all = call i1 @llvm.nvvm.barrier.cta.red.and.aligned.all(i32 0, i1 %yes)
  %all32 = zext i1 %all to i32
  ret i32 %all32
or:
  %any = call i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32 0, i1 %yes)
  %any32 = zext i1 %any to i32
  ret i32 %any32
count:
  %votes = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 %yes)
  ret i32 %votes
}

define internal i32 @shuffle(i32 %kind, i32 %mask, i32 %value, i32 %lane, i32 %width) alwaysinline convergent {
  %outside = sub i32 32, %width
  %segment = shl i32 %outside, 8
  %clamp = or i32 %segment, 31
  switch i32 %kind, label %indexed [ i32 ${WARP_UP}, label %up  i32 ${WARP_DOWN}, label %down
                                     i32 ${WARP_XOR}, label %xor ]
indexed:
  %a = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %value, i32 %lane, i32 %clamp)
  ret i32 %a
up:
  %b = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 %mask, i32 %value, i32 %lane, i32 %segment)
  ret i32 %b
down:
  %c = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 %value, i32 %lane, i32 %clamp)
  ret i32 %c
xor:
  %d = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %mask, i32 %value, i32 %lane, i32 %clamp)
  ret i32 %d
}

define i64 @cufrt_device_warp(i32 %code, i32 %given, i64 %value, i32 %lane, i32 %width, ptr %file, i32 %line) alwaysinline convergent {
entry:
  %kind = urem i32 %code, ${AMONG_ACTIVE_LANES}
  %has_mask = icmp eq i32 %kind, %code
  br i1 %has_mask, label %start, label %ask
ask:
  %active = call i32 @llvm.nvvm.activemask()
  br label %start
start:
  %mask = phi i32 [ %given, %entry ], [ %active, %ask ]
  %yes = icmp ne i64 %value, 0
  switch i32 %kind, label %shuffle [ i32 ${WARP_SYNC}, label %sync  i32 ${WARP_ALL}, label %all
                                     i32 ${WARP_ANY}, label %any  i32 ${WARP_BALLOT}, label %ballot
                                     i32 ${WARP_MATCH_ANY}, label %match
                                     i32 ${WARP_MATCH_ALL}, label %match_all ]
sync:
  call void @llvm.nvvm.bar.warp.sync(i32 %mask)
  ret i64 0
all:
  %every = call i1 @llvm.nvvm.vote.all.sync(i32 %mask, i1 %yes)
  %every64 = zext i1 %every to i64
  ret i64 %every64
any:
  %some = call i1 @llvm.nvvm.vote.any.sync(i32 %mask, i1 %yes)
  %some64 = zext i1 %some to i64
  ret i64 %some64
ballot:
  %voters = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %yes)
  %voters64 = zext i32 %voters to i64
  ret i64 %voters64
match:
  %equal = call i32 @llvm.nvvm.match.any.sync.i64(i32 %mask, i64 %value)
  %equal64 = zext i32 %equal to i64
  ret i64 %equal64
match_all:
  %pair = call { i32, i1 } @llvm.nvvm.match.all.sync.i64p(i32 %mask, i64 %value)
  %agreeing = extractvalue { i32, i1 } %pair, 0
  %agreeing64 = zext i32 %agreeing to i64
  ret i64 %agreeing64
shuffle:
  %halves = bitcast i64 %value to <2 x i32>
  %low = extractelement <2 x i32> %halves, i32 0
  %high = extractelement <2 x i32> %halves, i32 1
  %new_low = call i32 @shuffle(i32 %kind, i32 %mask, i32 %low, i32 %lane, i32 %width)
  %new_high = call i32 @shuffle(i32 %kind, i32 %mask, i32 %high, i32 %lane, i32 %width)
  %half = insertelement <2 x i32> poison, i32 %new_low, i32 0
  %both = insertelement <2 x i32> %half, i32 %new_high, i32 1
  %result = bitcast <2 x i32> %both to i64
  ret i64 %result
}

; Complex division and magnitude, with the x86-64 signatures that device code was lowered to.
define { double, double } @__divdc3(double %a, double %b, double %c, double %d) {
  %abs_c = call double @llvm.fabs.f64(double %c)
  %abs_d = call double @llvm.fabs.f64(double %d)
  %scale = call double @llvm.maxnum.f64(double %abs_c, double %abs_d)
  %cs = fdiv double %c, %scale
  %ds = fdiv double %d, %scale
  %cc = fmul double %c, %cs
  %norm = call double @llvm.fma.f64(double %d, double %ds, double %cc)
  %ac = fmul double %a, %cs
  %top_real = call double @llvm.fma.f64(double %b, double %ds, double %ac)
  %ad = fmul double %a, %ds
  %minus_ad = fneg double %ad
  %top_imaginary = call double @llvm.fma.f64(double %b, double %cs, double %minus_ad)
  %real = fdiv double %top_real, %norm
  %imaginary = fdiv double %top_imaginary, %norm
  %half = insertvalue { double, double } poison, double %real, 0
  %both = insertvalue { double, double } %half, double %imaginary, 1
  ret { double, double } %both
}

define double @cabs(double %a, double %b) {
  %abs_a = call double @llvm.fabs.f64(double %a)
  %abs_b = call double @llvm.fabs.f64(double %b)
  %large = call double @llvm.maxnum.f64(double %abs_a, double %abs_b)
  %small = call double @llvm.minnum.f64(double %abs_a, double %abs_b)
  %ratio = fdiv double %small, %large
  %sum = call double @llvm.fma.f64(double %ratio, double %ratio, double 1.0)
  %root = call double @llvm.sqrt.f64(double %sum)
  %scaled = fmul double %large, %root
  %is_zero = fcmp oeq double %large, 0.0
  %length = select i1 %is_zero, double 0.0, double %scaled
  ret double %length
}

define float @cabsf(<2 x float> %z) {
  %wide = fpext <2 x float> %z to <2 x double>
  %a = extractelement <2 x double> %wide, i32 0
  %b = extractelement <2 x double> %wide, i32 1
  %length = call double @cabs(double %a, double %b)
  %narrow = fptrunc double %length to float
  ret float %narrow
}

define <2 x float> @__divsc3(float %a, float %b, float %c, float %d) {
  %wa = fpext float %a to double
  %wb = fpext float %b to double
  %wc = fpext float %c to double
  %wd = fpext float %d to double
  %wide = call { double, double } @__divdc3(double %wa, double %wb, double %wc, double %wd)
  %wide_real = extractvalue { double, double } %wide, 0
  %wide_imaginary = extractvalue { double, double } %wide, 1
  %real = fptrunc double %wide_real to float
  %imaginary = fptrunc double %wide_imaginary to float
  %half = insertelement <2 x float> poison, float %real, i32 0
  %both = insertelement <2 x float> %half, float %imaginary, i32 1
  ret <2 x float> %both
}

; The thread's number in its block, counted from 0.
define internal i32 @thread_number() alwaysinline {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %planes = mul i32 %z, %height
  %row = add i32 %planes, %y
  %rows = mul i32 %row, %width
  %number = add i32 %rows, %x
  ret i32 %number
}

define i1 @cufrt_device_has_one_result() alwaysinline {
  ret i1 true
}

define i1 @cufrt_device_holds_result() alwaysinline {
  %number = call i32 @thread_number()
  %first = icmp eq i32 %number, 0
  ret i1 %first
}

define internal i32 @get_block_size() alwaysinline {
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %depth = call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
  %plane = mul i32 %width, %height
  %threads = mul i32 %plane, %depth
  ret i32 %threads
}

define internal i64 @get_block_count() alwaysinline {
  %width = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %depth = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.z()
  %rows = mul i32 %height, %depth
  %wide_rows = zext i32 %rows to i64
  %wide_width = zext i32 %width to i64
  %blocks = mul i64 %wide_rows, %wide_width
  ret i64 %blocks
}

; The block's number in the grid, counted from 0.
define internal i64 @get_block_number() alwaysinline {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %planes = mul i32 %z, %height
  %row = add i32 %planes, %y
  %wide_row = zext i32 %row to i64
  %wide_width = zext i32 %width to i64
  %wide_x = zext i32 %x to i64
  %rows = mul i64 %wide_row, %wide_width
  %number = add i64 %rows, %wide_x
  ret i64 %number
}

; Reads another lane's word. One of at most 4 bytes takes one shuffle.
define internal i64 @shuffle_word(i32 %mask, i64 %word, i32 %bytes, i32 %lane) alwaysinline convergent {
start:
  %is_wide = icmp ugt i32 %bytes, 4
  br i1 %is_wide, label %wide, label %narrow
wide:
  %both = call i64 @cufrt_device_warp(i32 ${WARP_INDEXED}, i32 %mask, i64 %word, i32 %lane, i32 32, ptr null, i32 0)
  ret i64 %both
narrow:
  %low = trunc i64 %word to i32
  %other = call i32 @shuffle(i32 ${WARP_INDEXED}, i32 %mask, i32 %low, i32 %lane, i32 32)
  %extended = zext i32 %other to i64
  ret i64 %extended
}

; Combines the words of a block's threads: within each warp by shuffles, then across the warps.
; The last warp may be short. Only the first thread gets the result.
define i64 @cufrt_device_reduce_block(i64 %word, i32 %bytes, ptr %combine) alwaysinline convergent {
start:
  %thread = call i32 @thread_number()
  %threads = call i32 @get_block_size()
  %lane = and i32 %thread, 31
  %warp = lshr i32 %thread, 5
  %warp_start = sub i32 %thread, %lane
  %from_here = sub i32 %threads, %warp_start
  %lanes = call i32 @llvm.umin.i32(i32 %from_here, i32 32)
  %absent = sub i32 32, %lanes
  %mask = lshr i32 -1, %absent
  br label %halve
halve:
  %distance = phi i32 [ 16, %start ], [ %nearer, %halve ]
  %own = phi i64 [ %word, %start ], [ %joined, %halve ]
  %partner = add i32 %lane, %distance
  %exists = icmp ult i32 %partner, %lanes
  %source = select i1 %exists, i32 %partner, i32 %lane
  %other = call i64 @shuffle_word(i32 %mask, i64 %own, i32 %bytes, i32 %source)
  %both = call i64 %combine(i64 %own, i64 %other)
  %joined = select i1 %exists, i64 %both, i64 %own
  %nearer = lshr i32 %distance, 1
  %more = icmp ne i32 %nearer, 0
  br i1 %more, label %halve, label %meet
meet:
  ; The first barrier lets an earlier reduction finish with the array.
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %leads_warp = icmp eq i32 %lane, 0
  br i1 %leads_warp, label %publish, label %published
publish:
  %slot = getelementptr i64, ptr addrspace(3) @warp_results, i32 %warp
  store i64 %joined, ptr addrspace(3) %slot
  br label %published
published:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %leads_block = icmp eq i32 %thread, 0
  br label %test
test:
  %next = phi i32 [ 1, %published ], [ %later, %gather ]
  %total = phi i64 [ %joined, %published ], [ %sum, %gather ]
  %next_start = shl i32 %next, 5
  %has_next = icmp ult i32 %next_start, %threads
  %gathers = and i1 %leads_block, %has_next
  br i1 %gathers, label %gather, label %done
gather:
  %next_slot = getelementptr i64, ptr addrspace(3) @warp_results, i32 %next
  %part = load i64, ptr addrspace(3) %next_slot
  %sum = call i64 %combine(i64 %total, i64 %part)
  %later = add i32 %next, 1
  br label %test
done:
  ret i64 %total
}

; A reduction's scratch memory is a word that counts the finished blocks, and then for each slot a
; word for each block. Its address is 0 for a grid of one block.
define internal ptr addrspace(1) @get_block_results(i64 %scratch, i32 %slot) alwaysinline {
  %counter = inttoptr i64 %scratch to ptr addrspace(1)
  %blocks = call i64 @get_block_count()
  %wide_slot = zext i32 %slot to i64
  %earlier_words = mul i64 %blocks, %wide_slot
  %index = add i64 %earlier_words, 1
  %results = getelementptr i64, ptr addrspace(1) %counter, i64 %index
  ret ptr addrspace(1) %results
}

define void @cufrt_device_store_block_result(i64 %word, i64 %scratch, i32 %slot) alwaysinline {
start:
  %is_first_thread = call i1 @cufrt_device_holds_result()
  %has_scratch = icmp ne i64 %scratch, 0
  %stores = and i1 %is_first_thread, %has_scratch
  br i1 %stores, label %store, label %done
store:
  %results = call ptr addrspace(1) @get_block_results(i64 %scratch, i32 %slot)
  %block = call i64 @get_block_number()
  %result = getelementptr i64, ptr addrspace(1) %results, i64 %block
  store volatile i64 %word, ptr addrspace(1) %result
  br label %done
done:
  ret void
}

; True in all threads of the last block to get here, which can then read every block's results.
define i1 @cufrt_device_is_last_block(i64 %scratch) alwaysinline convergent {
start:
  %has_scratch = icmp ne i64 %scratch, 0
  br i1 %has_scratch, label %several, label %alone
alone:
  ret i1 true
several:
  %is_first_thread = call i1 @cufrt_device_holds_result()
  br i1 %is_first_thread, label %count, label %share
count:
  %counter = inttoptr i64 %scratch to ptr addrspace(1)
  %blocks = call i64 @get_block_count()
  call void @llvm.nvvm.membar.gl()
  %earlier = atomicrmw add ptr addrspace(1) %counter, i64 1 monotonic
  %finished = add i64 %earlier, 1
  %is_last = icmp eq i64 %finished, %blocks
  br i1 %is_last, label %reset, label %share
reset:
  store volatile i64 0, ptr addrspace(1) %counter
  call void @llvm.nvvm.membar.gl()
  br label %share
share:
  %vote = phi i1 [ false, %several ], [ false, %count ], [ true, %reset ]
  %result = call i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32 0, i1 %vote)
  ret i1 %result
}

; In the last block, combines the results of all blocks. Only the first thread gets the result.
define i64 @cufrt_device_reduce_grid(i64 %own, i32 %bytes, ptr %combine, i64 %identity, i64 %scratch, i32 %slot) alwaysinline convergent {
start:
  %has_scratch = icmp ne i64 %scratch, 0
  br i1 %has_scratch, label %several, label %alone
alone:
  ret i64 %own
several:
  %results = call ptr addrspace(1) @get_block_results(i64 %scratch, i32 %slot)
  %blocks = call i64 @get_block_count()
  %thread = call i32 @thread_number()
  %threads = call i32 @get_block_size()
  %first = zext i32 %thread to i64
  %step = zext i32 %threads to i64
  br label %test
test:
  %block = phi i64 [ %first, %several ], [ %next_block, %gather ]
  %part = phi i64 [ %identity, %several ], [ %next_part, %gather ]
  %has_block = icmp ult i64 %block, %blocks
  br i1 %has_block, label %gather, label %finish
gather:
  %result = getelementptr i64, ptr addrspace(1) %results, i64 %block
  %word = load volatile i64, ptr addrspace(1) %result
  %next_part = call i64 %combine(i64 %part, i64 %word)
  %next_block = add i64 %block, %step
  br label %test
finish:
  %total = call i64 @cufrt_device_reduce_block(i64 %part, i32 %bytes, ptr %combine)
  ret i64 %total
}

; Atomically combines a word with a total of 1, 2, 4 or 8 bytes, within the 8 bytes around it.
define void @cufrt_device_combine_into(ptr %total, i32 %bytes, i64 %word, ptr %combine) alwaysinline {
start:
  %address = ptrtoint ptr %total to i64
  %offset = and i64 %address, 7
  %back = sub i64 0, %offset
  %aligned = getelementptr i8, ptr %total, i64 %back
  %shift = shl i64 %offset, 3
  %size = zext i32 %bytes to i64
  %bits = shl i64 %size, 3
  %unused = sub i64 64, %bits
  %low = lshr i64 -1, %unused
  %field = shl i64 %low, %shift
  %around = xor i64 %field, -1
  br label %try
try:
  %seen = phi i64 [ 0, %start ], [ %found, %try ]
  %moved = lshr i64 %seen, %shift
  %old = and i64 %moved, %low
  %new = call i64 %combine(i64 %old, i64 %word)
  %placed = shl i64 %new, %shift
  %kept = and i64 %seen, %around
  %desired = or i64 %kept, %placed
  %outcome = cmpxchg ptr %aligned, i64 %seen, i64 %desired monotonic monotonic
  %found = extractvalue { i64, i1 } %outcome, 0
  %swapped = extractvalue { i64, i1 } %outcome, 1
  br i1 %swapped, label %done, label %try
done:
  ret void
}

; A failed assertion is the one way to stop a kernel whose text is sure to be shown.
define void @cufrt_device_stop(ptr %text, i64 %length, ptr %file, i32 %line) noinline {
  %message = alloca [128 x i8]
  %kept = call i64 @llvm.umin.i64(i64 %length, i64 127)
  call void @llvm.memcpy.p0.p0.i64(ptr %message, ptr %text, i64 %kept, i1 false)
  %end = getelementptr i8, ptr %message, i64 %kept
  store i8 0, ptr %end
  call void @__assertfail(ptr %message, ptr %file, i32 %line, ptr @no_name, i64 1)
  call void @llvm.trap()
  unreachable
}

define void @_FortranAReportFatalUserError(ptr %message, ptr %file, i32 %line) {
  call void @__assertfail(ptr %message, ptr %file, i32 %line, ptr @no_name, i64 1)
  call void @llvm.trap()
  unreachable
}
