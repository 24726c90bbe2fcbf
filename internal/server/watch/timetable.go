package watch

import (
	"errors"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// timetable is a cron expression in a time zone.
type timetable struct {
	expression string
	zone       *time.Location
	// wall matches the readings of a clock on the wall, which it is given as times in UTC. It is nil for an interval.
	wall     cron.Schedule
	interval time.Duration
	// fixed is true of times of day. Unlike a rhythm, such a time comes once a day when the clocks change, as in Vixie's cron.
	fixed bool
}

func parseTimetable(expression string, zone *time.Location) (timetable, error) {
	fields := strings.Fields(expression)
	t := timetable{expression: strings.Join(fields, " "), zone: zone}
	switch {
	case len(fields) == 0 || fields[0][0] != '@' && len(fields) != 5 && !strings.Contains(fields[0], "="):
		return t, errors.New("it needs five fields: minute, hour, day of the month, month and day of the week")
	case strings.Contains(fields[0], "="):
		return t, errors.New("its zone belongs under the key timezone")
	}
	parsed, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom).Parse(t.expression)
	switch parsed := parsed.(type) {
	case cron.ConstantDelaySchedule:
		t.interval = parsed.Delay
	case *cron.SpecSchedule:
		parsed.Location, parsed.MaxSearchYears = time.UTC, 9 // two of 29 February can be eight years apart
		t.wall, t.fixed = parsed, fields[0] != "@hourly" && (len(fields) == 1 || fields[0][0] != '*' && fields[1][0] != '*')
	}
	if err == nil && t.next(time.Now()).IsZero() {
		err = errors.New("no such time ever comes")
	}
	return t, err
}

func (t timetable) String() string {
	if t.wall == nil {
		return t.expression
	}
	return t.expression + " " + t.zone.String()
}

// next returns the first time after another, or else zero. A fixed time that the clocks skip comes at the moment at which
// they do, and one that they repeat comes the first time.
func (t timetable) next(after time.Time) time.Time {
	if t.wall == nil {
		if t.interval == 0 {
			return time.Time{}
		}
		return after.Add(t.interval)
	}
	offset := func(at time.Time) time.Duration {
		_, seconds := at.In(t.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	// Each turn looks through one stretch in which the zone keeps its offset.
	for inside := after; ; {
		start, end := inside.In(t.zone).ZoneBounds()
		if !end.IsZero() && !end.After(inside) { // past a zone's table, package time ends a leap year's last stretch a day early
			end = inside.Add(24 * time.Hour)
		}
		reading := after.Add(offset(inside))
		if last := start.Add(-time.Second); t.fixed && !start.IsZero() && last.Add(offset(last)).After(reading) {
			reading = last.Add(offset(last))
		}
		match := t.wall.Next(reading.UTC())
		switch at := match.Add(-offset(inside)); {
		case match.IsZero():
			return match
		case end.IsZero() || at.Before(end):
			return at.In(t.zone)
		case t.fixed && match.Before(end.Add(offset(end))):
			return end
		}
		inside, after = end, end.Add(-time.Second)
	}
}
