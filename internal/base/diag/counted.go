package diag

import "fmt"

// Counted returns a number with its noun, as in "1 host" and "2 hosts".
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
