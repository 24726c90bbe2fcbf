package jinja

import (
	"fmt"
	"math"
	"time"

	"github.com/muster/muster/internal/lang/value"
)

// Duration is Python's timedelta, in microseconds.
type Duration int64

const (
	second Duration = 1e6
	day             = 86400 * second
)

// TypeName is part of [Object].
func (d Duration) TypeName() string { return "timedelta" }

// split returns whole days, and a rest that is never negative.
func (d Duration) split() (days int64, rest Duration) {
	rest = (d%day + day) % day
	return int64((d - rest) / day), rest
}

// Attr is part of [Object].
func (d Duration) Attr(name string) (any, bool) {
	days, rest := d.split()
	if name == "total_seconds" {
		return NewFunc("total_seconds()", 0, func(Call) any { return float64(d) / 1e6 }), true
	}
	return value.DictOf("days", days, "seconds", int64(rest/second), "microseconds", int64(rest%second)).Get(name)
}

func (d Duration) String() string {
	days, rest := d.split()
	text := fmt.Sprintf("%d:%02d:%02d", rest/second/3600, rest/second/60%60, rest/second%60)
	if rest%second != 0 {
		text += fmt.Sprintf(".%06d", rest%second)
	}
	switch days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	}
	return fmt.Sprintf("%d days, %s", days, text)
}

func between(a, b value.Time) Duration {
	if a.Aware != b.Aware {
		Failf("can't compare or subtract offset-naive and offset-aware datetimes")
	}
	return Duration(a.UnixMicro() - b.UnixMicro())
}

// timeArithmetic returns nil if the operator does not apply.
func timeArithmetic(op string, a, b any) any {
	t, aIsTime := a.(value.Time)
	u, bIsTime := b.(value.Time)
	d, aIsDuration := a.(Duration)
	e, bIsDuration := b.(Duration)
	switch {
	case aIsTime && bIsTime && op == "-":
		return between(t, u)
	case aIsTime && bIsDuration && (op == "+" || op == "-"):
		t.Time = time.UnixMicro(int64(AsInt(arithmetic(op, t.UnixMicro(), int64(e))))).In(t.Location())
		return t
	case aIsDuration && bIsTime && op == "+", IsNumber(a) && bIsDuration && op == "*":
		return timeArithmetic(op, b, a)
	case aIsDuration && bIsDuration && (op == "/" || op == "//"):
		return arithmetic(op, int64(d), int64(e))
	case aIsDuration && bIsDuration && (op == "+" || op == "-" || op == "%"):
		return Duration(AsInt(arithmetic(op, int64(d), int64(e))))
	case aIsDuration && IsNumber(b) && (op == "*" || op == "/" || op == "//"):
		size := math.RoundToEven(AsFloat(arithmetic(op, int64(d), numeric(b))))
		if math.IsNaN(size) || math.Abs(size) >= math.MaxInt64 {
			Failf("the timedelta is out of range")
		}
		return Duration(size)
	}
	return nil
}

// Naive returns the reading of t's clock as a datetime without a zone.
func Naive(t time.Time) value.Time { return value.Time{Time: withClock(t, time.UTC)} }

func withClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond()/1000*1000, zone)
}

// instant places a datetime without a zone in the local one.
func instant(t value.Time) time.Time {
	if t.Aware {
		return t.Time
	}
	return withClock(t.Time, time.Local)
}

// FromTimestamp returns the time that many seconds after 1970.
func FromTimestamp(seconds float64) time.Time {
	return time.UnixMicro(int64(math.Round(seconds * 1e6)))
}

func timeField(t value.Time, name string) (any, bool) {
	return value.DictOf("year", t.Year(), "month", int(t.Month()), "day", t.Day(), "hour", t.Hour(),
		"minute", t.Minute(), "second", t.Second(), "microsecond", t.Nanosecond()/1000).Get(name)
}

func isoWeekday(t time.Time) int64 { return int64(t.Weekday()+6)%7 + 1 }

func timeMethods() Library { return methods.times.get(addTimeMethods) }

func addTimeMethods(l Library) {
	add := func(header string, f func(c Call, t value.Time) any) {
		l.Add(header, 0, func(c Call) any { return f(c, c.Args[0].(value.Time)) })
	}
	add("strftime(t, format)", func(c Call, t value.Time) any { return Strftime(t, c.String(1)) })
	add("strptime(t, text, format)", func(c Call, _ value.Time) any { return Strptime(c.String(1), c.String(2)) })
	add("ctime(t)", func(_ Call, t value.Time) any { return Strftime(t, "%c") })
	add("timestamp(t)", func(_ Call, t value.Time) any { return float64(instant(t).UnixMicro()) / 1e6 })
	add("weekday(t)", func(_ Call, t value.Time) any { return isoWeekday(t.Time) - 1 })
	add("isoweekday(t)", func(_ Call, t value.Time) any { return isoWeekday(t.Time) })
	add("astimezone(t)", func(_ Call, t value.Time) any { return value.Time{Time: instant(t).Local(), Aware: true} })
	add("fromtimestamp(t, seconds)", func(c Call, _ value.Time) any { return Naive(FromTimestamp(c.Float(1))) })
	add("utcfromtimestamp(t, seconds)", func(c Call, _ value.Time) any { return Naive(FromTimestamp(c.Float(1)).UTC()) })
	add("date(t)", func(_ Call, t value.Time) any {
		return value.Time{Time: time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), DateOnly: true}
	})
	add("time(t)", func(_ Call, t value.Time) any { return clock{Naive(t.Time)} })
	add("timetuple(t)", func(_ Call, t value.Time) any { return timeTuple{t} })
	add("tzname(t)", func(_ Call, t value.Time) any {
		if t.Aware {
			return t.Format("MST")
		}
		return nil
	})
	add("isocalendar(t)", func(_ Call, t value.Time) any {
		year, week := t.ISOWeek()
		return value.Tuple{int64(year), int64(week), isoWeekday(t.Time)}
	})
	add("toordinal(t)", func(_ Call, t value.Time) any {
		const daysBefore1970 = 719163
		return withClock(t.Time, time.UTC).Truncate(24*time.Hour).Unix()/86400 + daysBefore1970
	})
	add("utcoffset(t)", func(_ Call, t value.Time) any {
		if _, offset := t.Zone(); t.Aware {
			return Duration(offset) * second
		}
		return nil
	})
	add("fromisoformat(t, text)", func(c Call, _ value.Time) any { return fromISO(c.String(1)) })
	add("isoformat(t, sep='T', timespec='auto')", isoFormat)
	add("replace(t, year=None, month=None, day=None, hour=None, minute=None, second=None, microsecond=None, tzinfo=0)",
		func(c Call, t value.Time) any {
			t.Time = checkedDate([7]int{c.IntOr(1, t.Year()), c.IntOr(2, int(t.Month())), c.IntOr(3, t.Day()),
				c.IntOr(4, t.Hour()), c.IntOr(5, t.Minute()), c.IntOr(6, t.Second()), c.IntOr(7, t.Nanosecond()/1000)},
				t.Location())
			if c.Args[8] == nil {
				return Naive(t.Time)
			}
			return t
		})
	l.Add("now|today(t)", Impure, func(Call) any { return Naive(time.Now()) })
	l.Add("utcnow(t)", Impure, func(Call) any { return Naive(time.Now().UTC()) })
}

func isoFormat(c Call, t value.Time) any {
	if c.Args[2] == "auto" {
		return t.ISO(c.String(1))
	}
	layout := map[string]string{"hours": "15", "minutes": "15:04", "seconds": "15:04:05",
		"milliseconds": "15:04:05.000", "microseconds": "15:04:05.000000"}[c.String(2)]
	if layout == "" {
		Failf("Unknown timespec value")
	}
	if t.Aware {
		layout += "-07:00"
	}
	return t.Format(time.DateOnly) + c.String(1) + t.Format(layout)
}

// checkedDate builds a time from its year down to its microsecond, and refuses what would roll over.
func checkedDate(f [7]int, zone *time.Location) time.Time {
	t := time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], f[5], f[6]*1000, zone)
	if f != [7]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1000} {
		Failf("day or time is out of range")
	}
	return t
}
