#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 reports what tests throw.
int main(int count, char** words) { return Catch::Session().run(count, words); }
