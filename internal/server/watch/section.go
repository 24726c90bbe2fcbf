package watch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// section is a mapping in the file of schedules. Reading a key notes what is wrong with it, and gives the zero value then.
type section struct {
	// Dict is nil where there is no mapping.
	*value.Dict
	pos    diag.Pos
	faults *[]error
}

// readSection refuses a key that it does not know, since a misspelt limit would widen a run.
func readSection(v any, pos diag.Pos, what string, faults *[]error, keys ...string) section {
	s := section{pos: pos, faults: faults}
	if s.Dict, _ = v.(*value.Dict); s.Dict == nil {
		s.fault("", "Its keys are "+strings.Join(keys, ", ")+".", "%s must be a mapping.", what)
	}
	for _, e := range s.Entries() {
		if key := value.Str(e.Key); !slices.Contains(keys, key) {
			hint := cmp.Or(diag.DidYouMean(key, keys), "Its keys are "+strings.Join(keys, ", ")+".")
			*faults = append(*faults, diag.Errorf(diag.Config, s.Where(key).Key.Or(pos), "%s has no key %s.", what, value.Repr(key)).WithHint(hint))
		}
	}
	return s
}

func (s section) place(key string) diag.Pos { return s.Where(key).Value.Or(s.pos) }

func (s section) fault(key, hint, format string, args ...any) {
	*s.faults = append(*s.faults, diag.Errorf(diag.Config, s.place(key), format, args...).WithHint(hint))
}

// text refuses a key that is there and says nothing, as an unset variable leaves it in a file that is generated.
func (s section) text(key string) string {
	v, given := s.Get(key)
	text, isText := v.(string)
	switch text = strings.TrimSpace(text); {
	case !given:
	case v == nil || isText && text == "":
		s.fault(key, "", "The key %s has no value.", key)
	case !isText:
		s.fault(key, "Put one value there, in quotes.", "The key %s needs text, and has a value of the type %s.", key, value.TypeName(v))
	}
	return text
}

func (s section) required(key string) string {
	if !s.Has(key) {
		s.fault(key, "", "This schedule lacks the key %s.", key)
	}
	return s.text(key)
}

// texts takes a list, or one text.
func (s section) texts(key string) (all []string) {
	list, isList := s.At(key).(*value.List)
	if !isList {
		if one := s.text(key); one != "" {
			return []string{one}
		}
		return nil
	}
	if len(list.Items) == 0 {
		s.fault(key, "Leave the key out to have the default.", "The list of %s is empty.", key)
	}
	for i, item := range list.Items {
		text, _ := item.(string)
		if all = append(all, text); text == "" {
			section{pos: list.Pos(i).Or(s.place(key)), faults: s.faults}.fault("", "Put it in quotes.", "Each item of %s must be text.", key)
		}
	}
	return all
}

func (s section) duration(key string) time.Duration {
	v, given := s.Get(key)
	d, err := time.ParseDuration(value.Str(v))
	if given && (err != nil || d <= 0) {
		s.fault(key, "", "The key %s needs a time such as 90s, 10m or 2h.", key)
	}
	return max(d, 0)
}
