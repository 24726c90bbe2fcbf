package value

// Combine stores every entry of other, as Ansible lays one set of variables over another. With merge, a dict that both
// have is itself combined, into a copy; otherwise other's replaces it.
func (d *Dict) Combine(other *Dict, merge bool) {
	for _, e := range other.Entries() {
		if over, ok := e.Value.(*Dict); ok && merge {
			old, _ := d.Lookup(e.Key)
			if under, ok := old.(*Dict); ok {
				under = under.Clone()
				under.Combine(over, true)
				e.Value = under
			}
		}
		d.Put(e)
	}
}
