package param

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// convert coerces v to the type with a name.
func convert(typeName string, v any, expand func(string) string) (any, error) {
	switch typeName {
	case "raw":
		return v, nil
	case "str":
		return toText(v), nil
	case "path":
		if expand == nil {
			return toText(v), nil
		}
		return expand(toText(v)), nil
	case "bool":
		return toBool(v)
	case "int":
		return toInt(v)
	case "float":
		return toFloat(v)
	case "list":
		return toList(v)
	case "dict":
		return toDict(v)
	case "json", "jsonarg":
		return toJSON(v)
	case "bytes":
		return toSize(v, "B", "byte", "a Byte value")
	case "bits":
		return toSize(v, "b", "bit", "a Bit value")
	}
	return nil, errors.New("there is no such type")
}

func cannot(v any, to string) error {
	return fmt.Errorf("<class '%s'> cannot be converted to %s", value.TypeName(v), to)
}

func toText(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case value.Bytes:
		return string(v)
	}
	return value.Str(v)
}

func toBool(v any) (any, error) {
	if truth, ok := value.Bool(v); ok {
		return truth, nil
	}
	switch v.(type) {
	case string, int64, float64:
		return nil, fmt.Errorf("The value '%s' is not a valid boolean. Valid booleans include: %s", value.Str(v),
			"'y', 'yes', 'on', '1', 'true', 't', 1, 'n', 'no', 'off', '0', 'false', 'f', 0")
	}
	return nil, cannot(v, "a bool")
}

func toInt(v any) (any, error) {
	switch v := v.(type) {
	case int64, *big.Int:
		return v, nil
	case bool:
		if v {
			return int64(1), nil
		}
		return int64(0), nil
	case string:
		if n, err := strconv.ParseInt(strings.TrimSpace(v), 10, 64); err == nil {
			return n, nil
		}
	}
	if f, err := toFloat(v); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return int64(f), nil
	}
	return nil, fmt.Errorf(`"%s" cannot be converted to an int`, value.Repr(v))
}

func toFloat(v any) (float64, error) {
	switch v.(type) {
	case float64, int64, *big.Int, string:
		if f, err := strconv.ParseFloat(strings.TrimSpace(value.Str(v)), 64); err == nil {
			return f, nil
		}
	}
	return 0, cannot(v, "a float")
}

func toList(v any) (any, error) {
	switch v := v.(type) {
	case *value.List, value.Tuple:
		return &value.List{Items: value.Items(v)}, nil
	case string:
		if v == "" {
			return &value.List{}, nil
		}
		return value.ListOf(strings.Split(v, ",")), nil
	case int64, *big.Int, float64, bool:
		return value.ListOf([]string{value.Str(v)}), nil
	}
	return nil, cannot(v, "a list")
}

func toDict(v any) (any, error) {
	text, isText := v.(string)
	if d, ok := v.(*value.Dict); ok {
		return d, nil
	} else if !isText {
		return nil, cannot(v, "a dict")
	}
	if !strings.HasPrefix(text, "{") {
		return pairs(text)
	}
	parsed, err := value.ParseJSON(text)
	if err != nil {
		parsed, _ = value.Literal(text)
	}
	if d, ok := parsed.(*value.Dict); ok {
		return d, nil
	}
	return nil, errors.New("unable to evaluate string as dictionary")
}

// pairs reads "a=1, b='two words'".
func pairs(text string) (*value.Dict, error) {
	if !strings.Contains(text, "=") {
		return nil, errors.New("dictionary requested, could not parse JSON or key=value")
	}
	var fields []string
	var field []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			field = append(field, text[i])
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == ',' || c == ' '):
			fields, field = append(fields, string(field)), nil
		default:
			field = append(field, c)
		}
	}
	d := &value.Dict{}
	for _, field := range append(fields, string(field)) {
		if key, text, ok := strings.Cut(field, "="); ok {
			d.Set(key, text)
		} else if field != "" {
			return nil, errors.New(`unable to evaluate string in the "key=value" format as dictionary`)
		}
	}
	return d, nil
}

func toJSON(v any) (any, error) {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v), nil
	case *value.List, value.Tuple, *value.Dict:
		return value.JSON(v, value.JSONStyle{}), nil
	}
	return nil, cannot(v, "a json string")
}

// toSize reads a number with an optional binary prefix and unit, such as "10", "1.5K", "2MB" or "1 kilobyte".
func toSize(v any, symbol, word, name string) (any, error) {
	text := strings.TrimSpace(value.Str(v))
	unit := strings.TrimLeft(text, "0123456789.")
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	if err != nil {
		return nil, cannot(v, name)
	}
	if unit = strings.TrimSpace(unit); unit != "" {
		power := strings.Index("BKMGTPEZY", strings.ToUpper(unit[:1]))
		if power < 0 || len(unit) > 1 && unit[1:] != symbol && !strings.Contains(strings.ToLower(unit), word) {
			return nil, cannot(v, name)
		}
		n = math.Ldexp(n, 10*power)
	}
	if math.IsInf(n, 0) {
		return nil, cannot(v, name)
	}
	whole, _ := big.NewFloat(math.RoundToEven(n)).Int(nil)
	return value.Int(whole), nil
}
