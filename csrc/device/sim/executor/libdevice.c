/* The functions of NVIDIA's libdevice that flang's cudadevice module names, for the CPU. */
#include "base/core.h"

#include <fenv.h>
#include <math.h>

/* clang-format off */
#define UNARY(result, name, type, value) EXPORT result __nv_##name(type x) { return value; }
#define BINARY(type, name, value) EXPORT type __nv_##name(type x, type y) { return value; }
#define BITS(result, name, type) \
  EXPORT result __nv_##name(type x) { result bits; memcpy(&bits, &x, sizeof bits); return bits; }

/* The volatile copies keep the operation between the two changes of rounding mode. */
#define ROUNDED_AS(mode, suffix, result, name, parameters, value) \
  EXPORT result __nv_##name##_##suffix parameters { \
    int previous = fegetround(); \
    fesetround(mode); \
    volatile result answer = (result)(value); \
    fesetround(previous); \
    return answer; \
  }
#define ROUNDED(...) \
  ROUNDED_AS(FE_TONEAREST, rn, __VA_ARGS__) ROUNDED_AS(FE_TOWARDZERO, rz, __VA_ARGS__) \
  ROUNDED_AS(FE_UPWARD, ru, __VA_ARGS__) ROUNDED_AS(FE_DOWNWARD, rd, __VA_ARGS__)
#define ARITHMETIC(type, prefix, root) \
  ROUNDED(type, prefix##add, (volatile type x, volatile type y), x + y) \
  ROUNDED(type, prefix##mul, (volatile type x, volatile type y), x * y) \
  ROUNDED(type, prefix##div, (volatile type x, volatile type y), x / y) \
  ROUNDED(type, prefix##rcp, (volatile type x), 1 / x) \
  ROUNDED(type, prefix##sqrt, (volatile type x), root(x))
#define CONVERSIONS(name, type) \
  ROUNDED(type, float2##name, (volatile float x), nearbyintf(x)) \
  ROUNDED(type, double2##name, (volatile double x), nearbyint(x)) \
  ROUNDED(float, name##2float, (volatile type x), x) \
  ROUNDED(double, name##2double, (volatile type x), x)

ARITHMETIC(float, f, sqrtf)
ARITHMETIC(double, d, sqrt)
ROUNDED(float, fmaf, (volatile float x, volatile float y, volatile float z), fmaf(x, y, z))
ROUNDED(double, fma, (volatile double x, volatile double y, volatile double z), fma(x, y, z))
ROUNDED(float, double2float, (volatile double x), x)
CONVERSIONS(int, int32_t)
CONVERSIONS(uint, uint32_t)
CONVERSIONS(ll, int64_t)
CONVERSIONS(ull, uint64_t)

BITS(int32_t, float_as_int, float)
BITS(float, int_as_float, int32_t)
BITS(int64_t, double_as_longlong, double)
BITS(double, longlong_as_double, int64_t)

UNARY(float, fast_sinf, float, sinf(x))
UNARY(float, fast_cosf, float, cosf(x))
UNARY(float, fast_tanf, float, tanf(x))
UNARY(float, fast_expf, float, expf(x))
UNARY(float, fast_exp10f, float, exp10f(x))
UNARY(float, fast_logf, float, logf(x))
UNARY(float, fast_log2f, float, log2f(x))
UNARY(float, fast_log10f, float, log10f(x))
UNARY(float, rsqrtf, float, 1 / sqrtf(x))
UNARY(double, rsqrt, double, 1 / sqrt(x))
UNARY(float, saturatef, float, fminf(fmaxf(x, 0), 1))
UNARY(int32_t, signbitf, float, signbit(x) != 0)
UNARY(int32_t, signbitd, double, signbit(x) != 0)
UNARY(double, sinpi, double, (double)sinl(M_PIl * remainder(x, 2)))
UNARY(double, cospi, double, (double)cosl(M_PIl * remainder(x, 2)))
UNARY(float, sinpif, float, (float)__nv_sinpi(x))
UNARY(float, cospif, float, (float)__nv_cospi(x))
UNARY(int32_t, popc, uint32_t, __builtin_popcount(x))
UNARY(int32_t, popcll, uint64_t, __builtin_popcountll(x))
UNARY(int32_t, clz, uint32_t, x ? __builtin_clz(x) : 32)
UNARY(int32_t, clzll, uint64_t, x ? __builtin_clzll(x) : 64)
UNARY(int32_t, ffs, int32_t, __builtin_ffs(x))
UNARY(int32_t, ffsll, int64_t, __builtin_ffsll(x))
UNARY(int32_t, double2hiint, double, (int32_t)(__nv_double_as_longlong(x) >> 32))
UNARY(int32_t, double2loint, double, (int32_t)__nv_double_as_longlong(x))

/* Those of the shipped module `libm`. */
#define AS_IN_C(name) UNARY(double, name, double, name(x)) UNARY(float, name##f, float, name##f(x))
#define AS_IN_C_2(name) BINARY(double, name, name(x, y)) BINARY(float, name##f, name##f(x, y))
AS_IN_C(cbrt) AS_IN_C(ceil) AS_IN_C(exp10) AS_IN_C(exp2) AS_IN_C(expm1) AS_IN_C(fabs)
AS_IN_C(lgamma) AS_IN_C(log1p) AS_IN_C(log2) AS_IN_C(logb) AS_IN_C(nearbyint) AS_IN_C(rint)
AS_IN_C(round) AS_IN_C(tgamma) AS_IN_C(trunc)
AS_IN_C_2(copysign) AS_IN_C_2(fdim) AS_IN_C_2(fmax) AS_IN_C_2(fmin) AS_IN_C_2(fmod)
AS_IN_C_2(nextafter) AS_IN_C_2(pow) AS_IN_C_2(remainder)
EXPORT double __nv_fma(double x, double y, double z) { return fma(x, y, z); }
EXPORT float __nv_fmaf(float x, float y, float z) { return fmaf(x, y, z); }

BINARY(float, fast_powf, powf(x, y))
BINARY(float, fast_fdividef, x / y)
BINARY(int32_t, mulhi, (int32_t)((int64_t)x * y >> 32))
BINARY(uint32_t, umulhi, (uint32_t)((uint64_t)x * y >> 32))
BINARY(int64_t, mul64hi, (int64_t)((__int128)x * y >> 64))
BINARY(uint64_t, umul64hi, (uint64_t)((unsigned __int128)x * y >> 64))
BINARY(uint32_t, umul24, (x & 0xFFFFFF) * (y & 0xFFFFFF))
BINARY(uint32_t, mul24, (uint32_t)((int32_t)(x << 8) >> 8) * (uint32_t)((int32_t)(y << 8) >> 8))
/* clang-format on */

EXPORT uint64_t __nv_brevll(uint64_t x) {
  uint64_t reversed = 0;
  for (int bit = 0; bit < 64; bit++)
    reversed |= (x >> bit & 1) << (63 - bit);
  return reversed;
}

EXPORT uint32_t __nv_brev(uint32_t x) { return (uint32_t)(__nv_brevll(x) >> 32); }
EXPORT uint32_t __nv_sad(int32_t x, int32_t y, uint32_t z) {
  return (uint32_t)labs((long)x - y) + z;
}
EXPORT uint32_t __nv_usad(uint32_t x, uint32_t y, uint32_t z) { return MAX(x, y) - MIN(x, y) + z; }

EXPORT double __nv_hiloint2double(uint32_t high, uint32_t low) {
  return __nv_longlong_as_double((int64_t)((uint64_t)high << 32 | low));
}

EXPORT void __nv_sincos(double x, double *sine, double *cosine) { sincos(x, sine, cosine); }
EXPORT void __nv_sincosf(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
EXPORT void __nv_fast_sincosf(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }

EXPORT void __nv_sincospi(double x, double *sine, double *cosine) {
  *sine = __nv_sinpi(x);
  *cosine = __nv_cospi(x);
}

EXPORT void __nv_sincospif(float x, float *sine, float *cosine) {
  *sine = __nv_sinpif(x);
  *cosine = __nv_cospif(x);
}
