// Package bom knows the byte order mark, which some editors put at the start of a UTF-8 file.
package bom

// Mark is the byte order mark.
const Mark = "\ufeff"

// Trim returns text without a mark at its start.
func Trim[T string | []byte](text T) T {
	if len(text) >= len(Mark) && string(text[:len(Mark)]) == Mark {
		return text[len(Mark):]
	}
	return text
}
