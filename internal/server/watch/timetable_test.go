package watch

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/testbed"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTimes(t *testing.T) {
	testbed.Need(t, "/usr/share/zoneinfo/UTC")
	for _, c := range [][4]string{
		{"30 2 * * *", "Europe/Berlin", "2026-03-28 00:00", "03-28 02:30+01 03-29 03:00+02 03-30 02:30+02"},
		{"10,30 2,3 * * *", "Europe/Berlin", "2026-03-29 00:00", "03-29 03:00+02 03-29 03:10+02 03-29 03:30+02"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-24 12:00", "10-25 02:30+02 10-26 02:30+01 10-27 02:30+01"},
		{"30 * * * *", "Europe/Berlin", "2026-10-25 01:45", "10-25 02:30+02 10-25 02:30+01 10-25 03:30+01"},
		{"30 * * * *", "Europe/Berlin", "2026-03-29 01:00", "03-29 01:30+01 03-29 03:30+02 03-29 04:30+02"},
		{"@hourly", "Europe/Berlin", "2026-10-25 01:45", "10-25 02:00+02 10-25 02:00+01 10-25 03:00+01"},
		{"@daily", "America/Santiago", "2026-09-04 12:00", "09-05 00:00-04 09-06 01:00-03 09-07 00:00-03"},
		{"0 0 13 * fri", "UTC", "2026-01-08 00:00", "01-09 00:00+00 01-13 00:00+00 01-16 00:00+00"},
		{"0 9 * * 6-7", "Asia/Kolkata", "2026-01-01 00:00", "01-03 09:00+05 01-04 09:00+05 01-10 09:00+05"},
		{"0 0 29 2 *", "America/New_York", "2026-01-01 00:00", "02-29 00:00-05 02-29 00:00-05 02-29 00:00-05"},
		{"0 12 * * *", "Europe/Berlin", "2040-12-30 00:00", "12-30 12:00+01 12-31 12:00+01 01-01 12:00+01"},
		{"@every 90m", "UTC", "2026-01-01 00:00", "01-01 01:30+00 01-01 03:00+00 01-01 04:30+00"},
	} {
		zone := must(time.LoadLocation(c[1]))
		times, at, got := must(parseTimetable(c[0], zone)), must(time.ParseInLocation("2006-01-02 15:04", c[2], zone)), []string{}
		for range 3 {
			at = times.next(at)
			got = append(got, at.Format("01-02 15:04-07"))
		}
		if strings.Join(got, " ") != c[3] {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

// A clock on the wall is watched minute by minute, around a change of its zone.
func TestTimesAgreeWithAClock(t *testing.T) {
	testbed.Need(t, "/usr/share/zoneinfo/UTC")
	rapid.Check(t, func(t *rapid.T) {
		zone := must(time.LoadLocation(rapid.SampledFrom([]string{"Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Antarctica/Troll"}).Draw(t, "zone")))
		times := must(parseTimetable(rapid.StringMatching(`(\*/20|0|15,45|59) (\*|\*/2|0|1|2|3|23|0-3) \* \* \*`).Draw(t, "cron"), zone))
		_, change := time.Date(rapid.IntRange(2025, 2045).Draw(t, "year"), time.Month(rapid.IntRange(1, 8).Draw(t, "month")), 1, 0, 0, 0, 0, zone).ZoneBounds()
		change = change.Truncate(time.Minute)
		reading := func(at time.Time) time.Time {
			_, offset := at.In(zone).Zone()
			return time.Unix(at.Unix()+int64(offset), 0).UTC()
		}
		highest, stride := reading(change.Add(-4*time.Hour)), rapid.IntRange(15, 70).Draw(t, "stride")
		since := change.Add(-4 * time.Hour)
		for at := since.Add(time.Minute); at.Before(change.Add(4 * time.Hour)); at = at.Add(time.Minute) {
			from := reading(at).Add(-time.Minute)
			if times.fixed {
				from = highest
			}
			if reading(at).After(highest) {
				highest = reading(at)
			}
			if times.wall.Next(from).After(reading(at)) {
				continue
			}
			for ; since.Before(at); since = since.Add(time.Duration(stride)*time.Minute + time.Millisecond) {
				if got := times.next(since); !got.Equal(at) {
					t.Fatalf("after %v comes %v, want %v", since, got, at)
				}
			}
			since = at
		}
	})
}
