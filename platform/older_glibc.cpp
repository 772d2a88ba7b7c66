// Lets a build made with glibc 2.38 or later (Ubuntu 24.04) start on 2.36 (Debian 12). Newer
// headers send the number parsers to C23 variants, which only add a "0b" prefix. Defining those
// variants here keeps their symbol version out of the program and its static libraries. No header
// is included, because it would rename the plain functions too.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

long strtol(const char*, char**, int);
unsigned long strtoul(const char*, char**, int);

long __isoc23_strtol(const char* text, char** end, int base) { return strtol(text, end, base); }

long long __isoc23_strtoll(const char* text, char** end, int base) {
  return strtol(text, end, base);
}

unsigned long __isoc23_strtoul(const char* text, char** end, int base) {
  return strtoul(text, end, base);
}

unsigned long long __isoc23_strtoull(const char* text, char** end, int base) {
  return strtoul(text, end, base);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
