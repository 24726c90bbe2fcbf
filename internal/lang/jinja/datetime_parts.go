package jinja

import (
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// clock is Python's time: a datetime's time of day.
type clock struct{ at value.Time }

func (c clock) TypeName() string { return "time" }

func (c clock) String() string {
	_, text, _ := strings.Cut(c.at.ISO(" "), " ")
	return text
}

func (c clock) Attr(name string) (any, bool) {
	switch name {
	case "hour", "minute", "second", "microsecond":
		return timeField(c.at, name)
	case "isoformat":
		return NewFunc("isoformat()", 0, func(Call) any { return c.String() }), true
	}
	return &method{timeMethods()[name], c.at}, name == "strftime"
}

// timeTuple is Python's struct_time.
type timeTuple struct{ at value.Time }

func (t timeTuple) fields() *value.Dict {
	at := t.at
	return value.DictOf("tm_year", at.Year(), "tm_mon", int(at.Month()), "tm_mday", at.Day(), "tm_hour", at.Hour(), "tm_min", at.Minute(),
		"tm_sec", at.Second(), "tm_wday", isoWeekday(at.Time)-1, "tm_yday", at.YearDay(), "tm_isdst", -1)
}

func (t timeTuple) TypeName() string             { return "struct_time" }
func (t timeTuple) Attr(name string) (any, bool) { return t.fields().Get(name) }

func (t timeTuple) String() string {
	return "time.struct_time(" + strings.Join(Map(t.fields().Entries(), func(e value.Entry) string {
		return value.Str(e.Key) + "=" + value.Str(e.Value)
	}), ", ") + ")"
}
