package jinja

import (
	"errors"
	"fmt"
)

// Limits that turn a runaway template into an error.
const (
	maxDepth   = 200      // of variables, macros and includes that lead to one another
	maxNesting = 1000     // of the syntax, and of data
	MaxItems   = 10 << 20 // in a list that a template builds
	maxText    = 256 << 20
	maxSteps   = 100_000_000 // loop rounds and macro calls in one evaluation
	maxIntBits = 1 << 20
)

// ErrNotFound says that there is no template of some name.
var ErrNotFound = errors.New("not found")

var (
	errRecursion = errors.New("Recursive loop detected in template: maximum recursion depth exceeded")
	errSteps     = errors.New("the template ran more than 100 million loop rounds and calls")
)

// failure carries an error up the stack.
type failure struct{ err error }

// Failf ends the evaluation with an error.
func Failf(format string, args ...any) { Check(fmt.Errorf(format, args...)) }

// Check ends the evaluation if err is not nil.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must returns v, or ends the evaluation if err is not nil.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// failed is [Failf] for the last statement of a function that returns a value.
func failed(format string, args ...any) failure { return failure{fmt.Errorf(format, args...)} }

// Try runs f and returns the error with which it ended the evaluation, if it did.
func Try(f func()) (err error) {
	defer func() { err = caught(recover()) }()
	f()
	return nil
}

func caught(recovered any) error {
	f, ok := recovered.(failure)
	if !ok && recovered != nil {
		panic(recovered)
	}
	return f.err
}

// CheckItems refuses to build a list of more than [MaxItems] items.
func CheckItems(n int) {
	if n > MaxItems || n < 0 {
		Failf("the result would have more than %d items", MaxItems)
	}
}

// checkText refuses to build a text of count pieces of some size if that would be too long.
func checkText(size, count int) {
	if size > 0 && count > maxText/size {
		Failf("the result would be longer than %d MiB", maxText>>20)
	}
}
