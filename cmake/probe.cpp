// Prints the cores that the building machine can run.
#include <cstdio>

#include "../cpp/bindings/cpu.hpp"

int main() { std::fputs(bregman::cpu::supported_variants().c_str(), stdout); }
