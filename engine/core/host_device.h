#pragma once

/// Marks a function or lambda that every executor can run.
#ifdef __CUDACC__
#define TOMOSEG_HOST_DEVICE __host__ __device__
#else
#define TOMOSEG_HOST_DEVICE
#endif

/// Unrolls the loop that follows, whose bounds are constants.
#ifdef __CUDA_ARCH__
#define TOMOSEG_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define TOMOSEG_UNROLL
#else
#define TOMOSEG_UNROLL _Pragma("GCC unroll 16")
#endif
