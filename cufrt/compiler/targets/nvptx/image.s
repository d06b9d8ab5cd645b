# Wraps the fat binaries as nvcc does. `cufrt_gpu_image` is the core's GpuImage.
        .section .nv_fatbin, "a"
        .balign 8
image:  .incbin "image.fatbin"

        .section .rodata
        .balign 8
portable_image:
        .incbin "portable.fatbin"

        .section .nvFatBinSegment, "aw"
        .balign 8
wrapper:
        .long WRAPPER_MAGIC, 1
        .quad image, 0

        .data
        .balign 8
portable_wrapper:
        .long WRAPPER_MAGIC, 1
        .quad portable_image, 0

        .globl cufrt_gpu_image
        .hidden cufrt_gpu_image
cufrt_gpu_image:
        .quad wrapper, portable_wrapper
        .long MIN_DRIVER_VERSION

        .section .note.GNU-stack, "", @progbits
