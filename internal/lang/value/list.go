package value

import "github.com/muster/muster/internal/base/diag"

// List is Python's list.
type List struct {
	Items []any
	// Where is the place of each item, if the list was read from a file.
	Where []diag.Pos
}

// ListOf makes a list, converting each item as [Of] does.
func ListOf[T any](items []T) *List {
	l := &List{Items: make([]any, len(items))}
	for i, item := range items {
		l.Items[i] = Of(item)
	}
	return l
}

// Pos returns where item i was written, if that is known.
func (l *List) Pos(i int) diag.Pos {
	if i < len(l.Where) {
		return l.Where[i]
	}
	return diag.Pos{}
}

// Items reads a value where a list is expected and one item is allowed: nil has no items, a list or tuple has its
// own, and anything else is the only item.
func Items(v any) []any {
	switch v := v.(type) {
	case nil:
		return nil
	case *List:
		return v.Items
	case Tuple:
		return v
	}
	return []any{v}
}

// Strings returns the [Items] of v, each as [Str] prints it.
func Strings(v any) []string {
	items := Items(v)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = Str(item)
	}
	return texts
}
