package connection

// NotReached marks an error as one for which [NeverReached] is true, for those who take calls to a pool elsewhere.
func NotReached(err error) error { return notReached{err} }
