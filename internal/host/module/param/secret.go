package param

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/value"
)

// Secrets lists the text of every secret among args, longest first. The arguments need not be valid.
func (s *Schema) Secrets(args *value.Dict) []string {
	var secrets []string
	for name, v := range args.All() {
		switch p := s.Find(name); {
		case p == nil:
		case p.Secret:
			secrets = appendLeaves(secrets, v)
		case p.URL:
			for _, text := range appendLeaves(nil, v) {
				secrets = append(secrets, urlcreds.Spellings(text)...)
			}
		case p.Options != nil:
			for _, item := range value.Items(v) {
				if inner, err := toDict(item); err == nil {
					secrets = append(secrets, p.Options.Secrets(inner.(*value.Dict))...)
				}
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}

func appendLeaves(texts []string, v any) []string {
	switch v := v.(type) {
	case nil, bool:
	case *value.Dict:
		for _, item := range v.All() {
			texts = appendLeaves(texts, item)
		}
	case *value.List, value.Tuple:
		for _, item := range value.Items(v) {
			texts = appendLeaves(texts, item)
		}
	default:
		if text := toText(v); text != "" {
			// Messages quote values as Python does, which escapes some characters.
			quoted := value.Repr(text)
			texts = append(texts, text, quoted[1:len(quoted)-1])
		}
	}
	return texts
}

// MaskText hides each of the secrets in text.
func MaskText(text string, secrets []string) string {
	if slices.Contains(secrets, text) {
		return "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
	}
	for _, secret := range secrets {
		if strings.HasPrefix(secret, "://") && strings.HasSuffix(secret, "@") {
			text = strings.ReplaceAll(text, secret, urlcreds.Hidden)
		} else {
			text = strings.ReplaceAll(text, secret, "********")
		}
	}
	return text
}

// Mask returns a copy of plain data with each of the secrets hidden, in keys too.
func Mask(v any, secrets []string) any {
	switch v := v.(type) {
	case string:
		return MaskText(v, secrets)
	case value.Bytes:
		return value.Bytes(MaskText(string(v), secrets))
	case int64, float64:
		if text := value.Str(v); slices.Contains(secrets, text) {
			return MaskText(text, secrets)
		}
	case *value.List, value.Tuple:
		masked := &value.List{}
		for _, item := range value.Items(v) {
			masked.Items = append(masked.Items, Mask(item, secrets))
		}
		return masked
	case *value.Dict:
		masked := &value.Dict{}
		for _, e := range v.Entries() {
			masked.Put(value.Entry{Key: Mask(e.Key, secrets), Value: Mask(e.Value, secrets)})
		}
		return masked
	}
	return v
}
