package testbed

// Build is [Programs] for a TestMain, which has no test to fail.
func Build() (dir string, err error) { return allPrograms() }
