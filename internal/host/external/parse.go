package external

import (
	"strings"

	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

// parse finds a module's answer among whatever else it printed: from the first line that starts an object, to the
// last that ends one.
func parse(out process.Output) *value.Dict {
	start, end, offset := -1, -1, 0
	for line := range strings.Lines(out.Stdout) {
		text := strings.TrimSpace(line)
		if start < 0 && strings.HasPrefix(text, "{") {
			start = offset
		}
		if offset += len(line); start >= 0 && strings.HasSuffix(text, "}") {
			end = offset
		}
	}
	failure := func(why string) *value.Dict {
		return value.DictOf("failed", true, "msg", "Module result deserialization failed: "+why,
			"rc", out.Code, "module_stdout", out.Stdout, "module_stderr", out.Stderr)
	}
	if start < 0 {
		return failure("No start of json char found")
	} else if end < 0 {
		return failure("No end of json char found")
	}
	parsed, err := value.ParseJSON(out.Stdout[start:end])
	if err != nil {
		return failure(err.Error())
	}
	values, ok := Untagged(parsed).(*value.Dict)
	if !ok {
		return failure("It is not an object")
	}
	simplify(values)
	if junk := strings.TrimSpace(out.Stdout[end:]); junk != "" {
		values.Set("warnings", append(value.Items(values.At("warnings")), "Module invocation had junk after the JSON data: "+junk))
	}
	return values
}

const typeKey = "__ansible_type"

// Untagged replaces the values that ansible-core has wrapped with tags by the values alone. No tag from a host counts.
func Untagged(v any) any {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = Untagged(item)
		}
	case *value.Dict:
		if kind, _ := v.At(typeKey).(string); strings.HasPrefix(kind, "_AnsibleTagged") || v.Has(typeKey) && v.Has("tags") && v.Has("value") {
			return Untagged(v.At("value"))
		}
		for _, e := range v.Entries() {
			v.Put(value.Entry{Key: e.Key, Value: Untagged(e.Value)})
		}
	}
	return v
}

// simplify turns ansible-core's structured warnings and errors into the plain ones that playbooks see.
func simplify(values *value.Dict) {
	for _, key := range []string{"warnings", "deprecations"} {
		items := value.Items(values.At(key))
		for i, item := range items {
			summary, _ := item.(*value.Dict)
			if !summary.Has(typeKey) {
				continue
			}
			if items[i] = story(summary); key == "deprecations" {
				plain := value.DictOf("msg", items[i], "collection_name", summary.Dict("deprecator").At("resolved_name"))
				for _, when := range []string{"version", "date"} {
					if v := summary.At(when); v != nil {
						plain.Set(when, v)
					}
				}
				items[i] = plain
			}
		}
	}
	if failure := values.Dict("exception"); failure.Has(typeKey) {
		if !values.Has("msg") {
			values.Set("msg", "Task failed: Module failed: "+story(failure))
		}
		values.Delete("exception")
		if traceback := failure.Dict("event").At("formatted_traceback"); traceback != nil {
			values.Set("exception", traceback)
		}
	}
}

// story joins the message of a summary's event with those of its causes.
func story(summary *value.Dict) (text string) {
	for event := summary.Dict("event"); event != nil; event = event.Dict("chain").Dict("event") {
		if msg := value.Str(event.At("msg")); text == "" {
			text = msg
		} else if !strings.HasSuffix(text, msg) {
			text = strings.TrimRight(text, ". ") + ": " + msg
		}
	}
	return text
}
