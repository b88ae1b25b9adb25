#pragma once

#include <cub/stand_in.hpp>
