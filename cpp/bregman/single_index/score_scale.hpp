#pragma once

#include "bregman/calibration/score_scale.hpp"
