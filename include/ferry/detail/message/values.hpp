// `write_value` and `read_value`, with every codec.
#pragma once

#include <ferry/detail/message/class_codecs.hpp>
#include <ferry/detail/message/codec.hpp>
#include <ferry/detail/message/container_codecs.hpp>
#include <ferry/detail/message/slicing.hpp>
#include <ferry/detail/message/wrapper_codecs.hpp>
