#include <cmath>

#include "base/encoding.h"
#include "services/console/curve_catalogue.h"
#include "services/console/pages.h"
#include "services/console/text_search.h"

namespace shunter::console {
namespace {

using events::Curve;

constexpr int64_t kChartsInPage = 12;
constexpr size_t kMaxGroupsInChart = 24;
constexpr size_t kMaxLinesInChart = 96;
constexpr size_t kMaxChoices = 10'000;
constexpr size_t kBandsInPage = 60'000;
constexpr size_t kMaxBands = 1000;

// The parameter `runs`, as `listed` in web/src/router.ts writes it.
Strings ChosenGroups(const StringMap& query) {
  Strings groups;
  for (const std::string& item : Split(Lookup(query, "runs"), ',')) {
    if (item.empty() || groups.size() == kMaxGroupsInChart) continue;
    if (std::ranges::count(groups, PercentDecode(item)) == 0) groups.push_back(PercentDecode(item));
  }
  return groups;
}

// Those of the first groups, by `ranks`, that have any. A group with no rank is left out.
std::vector<Catalogue::Line> LinesToDraw(std::vector<Catalogue::Line> lines,
                                         const std::map<std::string, size_t>& ranks) {
  std::erase_if(lines, [&](const auto& line) { return !ranks.contains(line.group); });
  std::ranges::stable_sort(lines, {}, [&](const auto& line) { return ranks.at(line.group); });
  std::set<std::string> groups;
  std::erase_if(lines, [&](const auto& line) {
    if (groups.size() < kMaxGroupsInChart) groups.insert(line.group);
    return !groups.contains(line.group);
  });
  lines.resize(std::min(lines.size(), kMaxLinesInChart));
  return lines;
}

// An event file holds floats, whose digits as doubles would be noise.
std::string NumberJson(double number) {
  if (!std::isfinite(number)) return "null";
  const bool is_float = std::abs(number) < 1e7 && static_cast<float>(number) == number;
  return is_float ? Format("{}", static_cast<float>(number)) : Format("{:.12g}", number);
}

// Where the steps hold too few points for a line, it has the point on either side of them too.
std::span<const events::Point> PointsWithin(const Curve& curve, const StringMap& query) {
  const int64_t from = ParseInt(Lookup(query, "from")).value_or(INT64_MIN);
  const int64_t to = std::max(from, ParseInt(Lookup(query, "to")).value_or(INT64_MAX));
  auto first = std::ranges::lower_bound(curve, from, {}, &events::Point::step);
  auto end = std::ranges::upper_bound(curve, to, {}, &events::Point::step);
  if (end - first < 2 && first != curve.end() && end != curve.begin()) {
    if (first != curve.begin()) --first;
    if (end != curve.end()) ++end;
  }
  return {first, end};
}

// Written directly, since a tree of JSON values would take longer than all the rest.
std::string Drawn(const Catalogue::Line& line, const Curve& curve, const StringMap& query,
                  size_t most) {
  const std::span shown = PointsWithin(curve, query);
  const std::vector<events::Band> bands = events::Summarise(shown, most);
  const auto column = [&](const auto& text_of) {
    Strings cells;
    for (const events::Band& band : bands) cells.push_back(text_of(band));
    return Join(cells, ",");
  };
  std::string json = Format(R"({{"run":{},"group":{},"count":{},"steps":[{}],"values":[{}])",
                            DumpJson(line.run), DumpJson(line.group), curve.size(),
                            column([](const auto& band) { return std::to_string(band.step); }),
                            column([](const auto& band) { return NumberJson(band.mean); }));
  if (bands.size() < shown.size()) {
    json += Format(R"(,"lows":[{}],"highs":[{}])",
                   column([](const auto& band) { return NumberJson(band.low); }),
                   column([](const auto& band) { return NumberJson(band.high); }));
  }
  const auto broken =
      std::ranges::find_if(curve, [](const auto& point) { return !std::isfinite(point.value); });
  if (broken != curve.end()) json += Format(R"(,"firstNotFinite":{})", broken->step);
  return json + Format(R"(,"last":{}}})", NumberJson(curve.empty() ? NAN : curve.back().value));
}

// One page of the catalogue's charts.
StatusOr<Strings> DrawnCharts(const Catalogue& catalogue, const StringMap& query) {
  std::map<std::string, size_t> ranks;
  for (const std::string& group : query.contains("runs") ? ChosenGroups(query) : catalogue.groups)
    ranks.emplace(group, ranks.size());
  const int64_t total = std::ssize(catalogue.by_tag);
  int64_t offset = std::max<int64_t>(ParseInt(Lookup(query, "offset")).value_or(0), 0);
  if (offset >= total) offset = (total - 1) / kChartsInPage * kChartsInPage;
  const auto first = std::next(catalogue.by_tag.begin(), offset);
  const std::ranges::subrange page(first,
                                   std::next(first, std::min(kChartsInPage, total - offset)));
  std::map<std::string, std::vector<Catalogue::Line>> to_draw;
  size_t line_count = 1;
  for (const auto& [tag, lines] : page) {
    to_draw[tag] = LinesToDraw(lines, ranks);
    line_count += to_draw[tag].size();
  }

  Strings charts;
  for (const auto& [tag, lines] : page) {
    Strings drawn;
    for (const Catalogue::Line& line : to_draw[tag]) {
      RETURN_IF_ERROR(line.read([&](const Curve& curve) {
        drawn.push_back(Drawn(line, curve, query, std::min(kBandsInPage / line_count, kMaxBands)));
      }));
    }
    charts.push_back(Format(R"({{"tag":{},"lineCount":{},"lines":[{}]}})", DumpJson(tag),
                            lines.size(), Join(drawn, ",")));
  }
  return charts;
}

}  // namespace

StatusOr<std::string> DrawCurves(const Parts& parts, const rpc::Caller& caller, CurveCache& cache,
                                 const StringMap& query) {
  ASSIGN_OR_RETURN(const TextSearch search, TextSearch::For(Lookup(query, "search")));
  ASSIGN_OR_RETURN(
      Catalogue catalogue,
      query.contains("job")
          ? CurvesOfJob(parts, caller, cache, Lookup(query, "job"))
          : CurvesOfRuns(parts, caller, cache, Lookup(query, "experiment"), ChosenGroups(query)));
  const bool any = !catalogue.by_tag.empty();
  std::erase_if(catalogue.by_tag, [&](const auto& chart) { return !search.IsIn(chart.first); });
  ASSIGN_OR_RETURN(const Strings charts, DrawnCharts(catalogue, query));
  catalogue.groups.resize(std::min(catalogue.groups.size(), kMaxChoices));
  return Format(R"({{"any":{},"total":{},"loading":{},"notices":{},"groups":{},"charts":[{}]}})",
                any, catalogue.by_tag.size(), catalogue.loading, DumpJson(catalogue.notices),
                DumpJson(catalogue.groups), Join(charts, ","));
}

}  // namespace shunter::console
