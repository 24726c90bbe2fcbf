package userfile

// A Guard knows of paths that would not show here and now what the user's run would find: on a cluster's worker, in a plan,
// or in reading ahead.
type Guard interface {
	// CheckPath returns an error for such a path, as it was written or as it is looked for.
	CheckPath(path string) error
}

// CheckPath returns a [RefusedError] for a path that one of the guards refuses.
func (l *Loader) CheckPath(path string) error {
	for _, guard := range l.Guards {
		if err := guard.CheckPath(path); err != nil {
			return RefusedError{err}
		}
	}
	return nil
}

// RefusedError is one of a [Guard]. It does not say that the file is missing, so no other may take its place.
type RefusedError struct{ error }

func (e RefusedError) Unwrap() error { return e.error }
