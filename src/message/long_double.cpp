#include <ferry/detail/message/codec.hpp>

#include <limits>

namespace ferry::detail {
namespace {

#if defined(__x86_64__)
using binary128 = __float128;
#else
using binary128 = long double;
static_assert(std::numeric_limits<binary128>::digits == 113);
#endif

}  // namespace

void codec<long double>::write(writer& out, long double value) {
  const auto wide = static_cast<binary128>(value);
  out.put(&wide, sizeof wide);
}

long double codec<long double>::read(reader& in) {
  binary128 wide = 0;
  in.get(&wide, sizeof wide);
  return static_cast<long double>(wide);
}

}  // namespace ferry::detail
