#pragma once

/// Marks a function or lambda that every executor can run.
#ifdef __CUDACC__
#define TOMOSEG_HOST_DEVICE __host__ __device__
#else
#define TOMOSEG_HOST_DEVICE
#endif
