package jinja

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
)

// timePattern turns a format into a regular expression with a group for each directive.
func timePattern(format string) string {
	const day, month = `3[01]|[12]\d|0?[1-9]| [1-9]`, `1[0-2]|0?[1-9]`
	const monthName = `jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`
	patterns := map[byte]string{
		'Y': `\d{4}`, 'y': `\d\d`, 'm': month, 'd': day, 'e': day, 'H': `2[0-3]|[01]?\d`, 'I': month, 'M': `[0-5]?\d`,
		'S': `[0-5]?\d`, 'f': `\d{1,6}`, 'j': `\d{1,3}`, 'p': `am|pm`, 'b': monthName, 'B': `(?:` + monthName + `)[a-z]*`,
		'a': `mon|tue|wed|thu|fri|sat|sun`, 'A': `[a-z]+day`, 'w': `[0-6]`, 'u': `[1-7]`, 'Z': `[a-z]{3,5}`,
		'z': `[+-]\d\d:?[0-5]\d|Z`, 'G': `\d{4}`, 'V': `5[0-3]|0[1-9]|[1-4]\d|\d`, 'U': `5[0-3]|[0-4]?\d`, 'W': `5[0-3]|[0-4]?\d`,
	}
	var pattern strings.Builder
	for i := 0; i < len(format); i++ {
		switch c := format[i]; {
		case c == ' ' && strings.HasSuffix(format[:i], " "):
		case c == ' ':
			pattern.WriteString(`\s+`)
		case c != '%' || i+1 == len(format):
			pattern.WriteString(pyregex.Escape(format[i : i+1]))
		default:
			i++
			if c = format[i]; c == '%' {
				pattern.WriteByte(c)
			} else if shorthand(c) != "" {
				pattern.WriteString(timePattern(shorthand(c)))
			} else if patterns[c] != "" {
				pattern.WriteString("(?P<" + string(c) + ">" + patterns[c] + ")")
			} else {
				Failf("'%c' is a bad directive in format '%s'", c, format)
			}
		}
	}
	return pattern.String()
}

// Strptime is Python's datetime.strptime.
func Strptime(text, format string) value.Time {
	re := Must(pyregex.Compile(timePattern(format), pyregex.IgnoreCase|pyregex.ASCII))
	m := Must(re.FullMatch(text))
	if m == nil {
		Failf("time data %s does not match format %s", value.Repr(text), value.Repr(format))
	}
	fields, zone, yearDay, afternoon := [7]int{1900, 1, 1}, (*time.Location)(nil), 1, false
	week := weekDate{day: -1}
	for i, name := range re.Names() {
		found := m.Group(i)
		n, _ := strconv.Atoi(strings.TrimSpace(found))
		switch name {
		case "Y", "m", "d", "H", "M", "S":
			fields[strings.Index("YmdHMS", name)] = n
		case "G":
			fields[0] = n
		case "U", "V", "W":
			week.system, week.number = name, n
		case "w", "u":
			week.day = n % 7
		case "a", "A":
			week.day = strings.Index("sunmontuewedthufrisat", strings.ToLower(found[:3])) / 3
		case "y":
			fields[0] = 1969 + (n+31)%100
		case "e":
			fields[2] = n
		case "I":
			fields[3] = n % 12
		case "p":
			afternoon = strings.EqualFold(found, "pm") && strings.Contains(re.String(), "<I>")
		case "f":
			fields[6], _ = strconv.Atoi(pad(found, 6, "0", '<'))
		case "j":
			yearDay = n
		case "b", "B":
			fields[1] = int(Must(time.Parse("Jan", found[:3])).Month())
		case "z":
			_, offset := Must(time.Parse("Z0700", strings.ReplaceAll(found, ":", ""))).Zone()
			zone = offsetZone(offset)
		}
	}
	if week.system != "" && week.day >= 0 && !slices.Contains(re.Names(), "j") {
		fields[1], fields[2], yearDay = 1, 1, week.yearDay(fields[0])
	}
	if afternoon {
		fields[3] += 12
	}
	t := checkedDate(fields, time.UTC).AddDate(0, 0, yearDay-1)
	if zone == nil {
		return value.Time{Time: t}
	}
	return value.Time{Time: withClock(t, zone), Aware: true}
}

// weekDate is a day of the week, from Sunday on, in a week that one of the directives U, V and W has numbered.
type weekDate struct {
	system      string
	number, day int
}

// yearDay counts from the first of January, which is 1. It may lie outside the year.
func (w weekDate) yearDay(year int) int {
	first, day := int(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Weekday()), w.day
	if w.system != "U" {
		first, day = (first+6)%7, (day+6)%7
	}
	start := (7 - first) % 7 // of week 1
	switch {
	case w.system == "V" && first <= 3:
		start = -first
	case w.number == 0:
		return 1 + day - first
	}
	return 1 + start + 7*(w.number-1) + day
}

// fromISO is Python's datetime.fromisoformat, for the forms that have dashes and colons.
func fromISO(text string) value.Time {
	for _, clock := range []string{"", "T15", "T15:04", "T15:04:05"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, strings.Replace(text, " ", "T", 1)); err == nil {
				_, offset := t.Zone()
				return value.Time{Time: withClock(t, offsetZone(offset)), Aware: zone != ""}
			}
		}
	}
	panic(failed("Invalid isoformat string: %s", value.Repr(text)))
}

// offsetZone returns a zone that is some seconds ahead of UTC, under the name that Python gives it.
func offsetZone(offset int) *time.Location {
	name := time.Unix(0, 0).In(time.FixedZone("", offset)).Format("UTC-07:00")
	return time.FixedZone(strings.TrimSuffix(name, "+00:00"), offset)
}
