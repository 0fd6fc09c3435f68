#include "api/schedule/cron.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace shunter::schedule {
namespace {

constexpr size_t kLongestLine = 1000;
// Nanos ends in 2262.
constexpr absl::CivilDay kLastDay(2250);

struct Field {
  std::string_view name;
  int first;
  int last;
  // Words for the values from `first` on.
  std::string_view words;
};

constexpr auto kFields = std::to_array<Field>({
    {.name = "minute", .first = 0, .last = 59},
    {.name = "hour", .first = 0, .last = 23},
    {.name = "day of the month", .first = 1, .last = 31},
    {.name = "month",
     .first = 1,
     .last = 12,
     .words = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"},
    {.name = "day of the week", .first = 0, .last = 7, .words = "SUN MON TUE WED THU FRI SAT"},
});

Strings WordsOf(std::string_view text) {
  return absl::StrSplit(std::string(text), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

StatusOr<int> ParseValue(const Field& field, std::string_view text) {
  const Strings words = WordsOf(field.words);
  if (const auto word = std::ranges::find(words, ToUpper(text)); word != words.end())
    return field.first + static_cast<int>(word - words.begin());
  const int64_t number = IsDigits(text) ? ParseInt(text).value_or(-1) : -1;
  if (number >= field.first && number <= field.last) return static_cast<int>(number);
  return InvalidArgument("The {} cannot be {}. Use {} to {}{}.", field.name, Quoted(text),
                         field.first, field.last,
                         words.empty() ? "" : Format(", or {} to {}", words.front(), words.back()));
}

bool IsAny(std::string_view text) { return text.starts_with('*') || text.starts_with('?'); }

// A value, a range or `*`, each with an optional step.
Status AddRange(const Field& field, std::string_view text, std::bitset<60>& values) {
  const auto [range, step_text] = Cut(text, "/");
  const bool has_step = Contains(text, "/");
  const int64_t step = has_step ? ParseInt(step_text).value_or(0) : 1;
  if (step < 1 || step > field.last + 1) {
    return InvalidArgument("The {} cannot have the step {}. Use 1 to {}.", field.name,
                           Quoted(step_text), field.last + 1);
  }
  int first = field.first;
  int last = field.last;
  if (range != "*" && range != "?") {
    const auto [from, to] = Cut(range, "-");
    ASSIGN_OR_RETURN(first, ParseValue(field, from));
    if (Contains(range, "-")) {
      ASSIGN_OR_RETURN(last, ParseValue(field, to));
      // Sunday both begins and ends the week.
      if (first > last && ToUpper(to) == "SUN") last = field.last;
    } else if (!has_step) {
      last = first;
    }
  }
  if (first > last) {
    return InvalidArgument("The {} has the range {}, which runs backwards. Write it as two.",
                           field.name, Quoted(range));
  }
  for (int64_t value = first; value <= last; value += step) values.set(value);
  return OkStatus();
}

StatusOr<absl::TimeZone> LoadZone(std::string_view name) {
  // Abseil would also take a file's path, or a word for this machine's own zone.
  const bool is_name = !name.empty() && absl::ascii_isupper(name.front()) &&
                       std::ranges::all_of(name, [](char letter) {
                         return absl::ascii_isalnum(letter) || Contains("/_+-", {&letter, 1});
                       });
  absl::TimeZone zone;
  if (is_name && absl::LoadTimeZone(std::string(name), &zone)) return zone;
  return InvalidArgument(
      "This machine knows no time zone {}. Use a name from the package tzdata, such as "
      "America/New_York.",
      Quoted(name));
}

StatusOr<Strings> FieldsOfWord(const std::string& word) {
  static const StringMap kLines = {{"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},
                                   {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
                                   {"@monthly", "0 0 1 * *"},  {"@yearly", "0 0 1 1 *"},
                                   {"@annually", "0 0 1 1 *"}};
  if (const auto line = kLines.find(word); line != kLines.end()) return WordsOf(line->second);
  return InvalidArgument("{} is none of @hourly, @daily, @weekly, @monthly and @yearly.",
                         Quoted(word));
}

}  // namespace

StatusOr<Cron> Cron::Parse(std::string_view line) {
  if (line.size() > kLongestLine)
    return InvalidArgument("A cron line may have {} bytes.", kLongestLine);
  Cron cron;
  Strings texts = WordsOf(line);
  if (!texts.empty() && (texts[0].starts_with("TZ=") || texts[0].starts_with("CRON_TZ="))) {
    ASSIGN_OR_RETURN(cron.zone_, LoadZone(Cut(texts[0], "=").second));
    texts.erase(texts.begin());
  }
  if (!texts.empty() && texts[0].starts_with('@')) {
    ASSIGN_OR_RETURN(texts, FieldsOfWord(Join(texts, " ")));
  }
  if (texts.size() != kFields.size()) {
    return InvalidArgument(
        "It has {}, and needs five: minute, hour, day of the month, month and day of the week. "
        "\"TZ=Europe/Paris 30 6 * * MON-FRI\" is half past six on weekdays.",
        Counted(std::ssize(texts), "field"));
  }
  const std::array values = {&cron.minutes_, &cron.hours_, &cron.days_, &cron.months_,
                             &cron.weekdays_};
  for (size_t i = 0; i < kFields.size(); ++i) {
    for (const std::string& range : Split(texts[i], ','))
      RETURN_IF_ERROR(AddRange(kFields.at(i), range, *values.at(i)));
  }
  if (cron.weekdays_[7]) cron.weekdays_.set(0);
  cron.either_day_ = !IsAny(texts[2]) && !IsAny(texts[4]);
  if (cron.IsEverDue()) return cron;
  return InvalidArgument("It is never due, since none of its months has such a day.");
}

bool Cron::IsEverDue() const {
  // Every date falls on every day of the week within these years.
  for (absl::CivilDay day(2000); day.year() < 2028; ++day) {
    if (HasDay(day)) return true;
  }
  return false;
}

bool Cron::HasDay(absl::CivilDay day) const {
  if (!months_[day.month()]) return false;
  const bool in_month = days_[day.day()];
  // Abseil counts from Monday.
  const bool in_week = weekdays_[(static_cast<size_t>(absl::GetWeekday(day)) + 1) % 7];
  return either_day_ ? in_month || in_week : in_month && in_week;
}

bool Cron::HasHour(absl::CivilHour hour) const {
  return hours_[hour.hour()] && HasDay(absl::CivilDay(hour));
}

bool Cron::HasMinute(absl::CivilMinute minute) const {
  return minutes_[minute.minute()] && HasHour(absl::CivilHour(minute));
}

bool Cron::IsDueAt(absl::Time time) const {
  const absl::CivilMinute shown = absl::ToCivilMinute(time, zone_);
  if (hours_.count() == 24) return HasMinute(shown);
  for (absl::CivilMinute left_out = absl::ToCivilMinute(time - absl::Minutes(1), zone_) + 1;
       left_out < shown; ++left_out) {
    if (HasMinute(left_out)) return true;
  }
  return HasMinute(shown) && zone_.At(absl::CivilSecond(shown)).pre >= time;
}

Nanos Cron::Next(Nanos time) const {
  // Every zone begins its hours, and changes its clocks, on a quarter of an hour of UTC.
  constexpr Nanos kQuarter = 15 * kMinute;
  const Nanos end = absl::ToUnixNanos(absl::FromCivil(kLastDay, zone_));
  for (Nanos step = kMinute, at = std::max<Nanos>(time, 0); at < end;) {
    at += step - (at % step);
    const absl::Time moment = absl::FromUnixNanos(at);
    if (IsDueAt(moment)) return at;
    step = HasHour(absl::ToCivilHour(moment, zone_)) ? kMinute : kQuarter;
  }
  return kNever;
}

}  // namespace shunter::schedule
