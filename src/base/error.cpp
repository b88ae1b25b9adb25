#include <ferry/error.hpp>

namespace ferry {

remote_error::remote_error(const std::string& type_name, const std::string& original_what)
    : error(original_what.empty() ? type_name : type_name + ": " + original_what), type_name_size_(type_name.size()) {}

std::string remote_error::type_name() const { return {what(), type_name_size_}; }

}  // namespace ferry
