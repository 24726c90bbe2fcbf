package jinja

import (
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// shorthand returns the directives that one stands for, or "".
func shorthand(directive byte) string {
	if i := strings.IndexByte("cDxFTXRrh", directive); i >= 0 {
		return [...]string{"%a %b %e %H:%M:%S %Y", "%m/%d/%y", "%m/%d/%y", "%Y-%m-%d", "%H:%M:%S", "%H:%M:%S", "%H:%M",
			"%I:%M:%S %p", "%b"}[i]
	}
	return ""
}

// Strftime is Python's strftime, with glibc's directives and flags.
func Strftime(t value.Time, format string) string {
	var out strings.Builder
	for {
		text, after, _ := strings.Cut(format, "%")
		rest := cursor(after)
		flags, width := rest.many("-_0^#:"), rest.number()
		if rest.one("EO"); rest == "" {
			return out.String() + format
		}
		field, known := timeDirective(t, rest[0], flags, width)
		switch {
		case !known:
			field = "%" + after[:len(after)-len(rest)+1]
		case strings.Contains(flags, "#") && strings.IndexByte("pZ", rest[0]) >= 0:
			field = strings.ToLower(field)
		case strings.Contains(flags, "^"), strings.Contains(flags, "#") && strings.IndexByte("aAbBh", rest[0]) >= 0:
			field = strings.ToUpper(field)
		}
		field = pad(field, width, " ", '>')
		out.WriteString(text + field)
		format = string(rest[1:])
	}
}

func timeDirective(t value.Time, directive byte, flags string, least int) (string, bool) {
	flag := strings.Trim(flags, "^#")
	if long := shorthand(directive); long != "" {
		return Strftime(t, long), true
	}
	if i := strings.IndexByte("aAbBpP%nt", directive); i >= 0 {
		return t.Format([...]string{"Mon", "Monday", "Jan", "January", "PM", "pm", "%", "\n", "\t"}[i]), true
	}
	switch {
	case directive == 's':
		return strconv.FormatInt(instant(t).Unix(), 10), true
	case directive|0x20 == 'z' && !t.Aware:
		return "", true
	case directive == 'z':
		return t.Format("-07" + flag + "00"), true
	case directive == 'Z':
		return t.Format("MST"), true
	}
	i := strings.IndexByte("dmyHIMSCgVUWeklwujYGf", directive)
	if i < 0 {
		return "", false
	}
	year, week := t.ISOWeek()
	hour12, sunday, monday := (t.Hour()+11)%12+1, int(t.Weekday()), int(isoWeekday(t.Time))
	n := [...]int{t.Day(), int(t.Month()), t.Year() % 100, t.Hour(), hour12, t.Minute(), t.Second(), t.Year() / 100,
		year % 100, week, (t.YearDay() + 6 - sunday) / 7, (t.YearDay() + 7 - monday) / 7, t.Day(), t.Hour(), hour12,
		sunday, monday, t.YearDay(), t.Year(), year, t.Nanosecond() / 1000}[i]
	width, fill := int("222222222222222113116"[i]-'0'), "0"
	if flag == "-" {
		width = 0
	} else if flag == "_" || flag != "0" && strings.IndexByte("ekl", directive) >= 0 {
		fill = " "
	}
	return pad(strconv.Itoa(n), max(width, least), fill, '>'), true
}
