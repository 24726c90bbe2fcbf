package value

// MapLeaves copies the lists and dicts of v, and puts what f returns in the place of every other value.
func MapLeaves(v any, f func(leaf any) any) any {
	switch v := v.(type) {
	case *List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = MapLeaves(item, f)
		}
		return &List{Items: items}
	case *Dict:
		d := &Dict{}
		for _, e := range v.Entries() {
			d.Put(Entry{Key: e.Key, Value: MapLeaves(e.Value, f), Origin: e.Origin})
		}
		return d
	}
	return f(v)
}
