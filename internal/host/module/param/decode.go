package param

import (
	"fmt"
	"reflect"

	"github.com/muster/muster/internal/lang/value"
)

// Decode checks args against the tags of struct T and returns them as a T. The error is the first problem.
func Decode[T any](args *value.Dict, in Context) (T, error) {
	var decoded T
	err := decode(reflect.ValueOf(&decoded).Elem(), args, in)
	return decoded, err
}

func decode(into reflect.Value, args *value.Dict, in Context) error {
	checked, problems := schemaOf(into.Type()).Validate(args, in)
	if len(problems) > 0 {
		return problems[0]
	}
	return store(into, checked)
}

// store puts a value that has passed validation into a field.
func store(into reflect.Value, v any) error {
	if v == nil {
		return nil
	}
	from := reflect.ValueOf(v)
	switch {
	case from.Type().AssignableTo(into.Type()):
		into.Set(from)
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return store(into.Elem(), v)
	case into.Kind() == reflect.Slice:
		items := value.Items(v)
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			if err := store(into.Index(i), item); err != nil {
				return err
			}
		}
	case into.Kind() == reflect.Struct:
		for _, p := range schemaOf(into.Type()).Params {
			if err := store(into.FieldByIndex(p.field), v.(*value.Dict).At(p.Name)); err != nil {
				return fmt.Errorf("argument '%s': %w", p.Name, err)
			}
		}
	case into.Kind() == reflect.String: // a named type
		into.SetString(from.String())
	case !from.CanInt() || into.OverflowInt(from.Int()):
		return fmt.Errorf("%s is out of range", value.Str(v))
	default:
		into.SetInt(from.Int())
	}
	return nil
}
