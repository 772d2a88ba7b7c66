#include "tracer/capture/page_map.hpp"

namespace tuner::tracer::page_map {

std::vector<TouchedPage> touched_pages(const ReadWords& read) {
  constexpr std::uint64_t pages_in_region = std::uint64_t{1} << (32 - page_bits);
  constexpr std::uint64_t entry_words = entry_bytes / 4;
  std::vector<std::uint32_t> region_marks(regions);
  read(0, region_marks);
  std::vector<std::uint32_t> marks(pages_in_region * entry_words);
  std::vector<TouchedPage> pages;
  for (std::uint64_t region = 0; region < regions; ++region) {
    if (region_marks[region] == unmarked) continue;
    const std::uint64_t first_page = region * pages_in_region;
    read(pages_offset_bytes + first_page % page_entries * entry_bytes, marks);
    for (std::uint64_t page = 0; page < pages_in_region; ++page) {
      const auto has = [&](Mark mark) {
        return marks[page * entry_words + static_cast<std::size_t>(mark)] != unmarked;
      };
      const TouchedPage touched{(first_page + page) * page_bytes, has(Mark::read),
                                has(Mark::written), has(Mark::map_of_read),
                                has(Mark::map_of_written)};
      if (touched != TouchedPage{touched.address}) pages.push_back(touched);
    }
  }
  return pages;
}

}  // namespace tuner::tracer::page_map
