// Package shorten cuts text that is too long to keep.
package shorten

import "strings"

// To returns text that fits a limit in bytes as it is, and else the whole characters that do, with a mark after them.
func To(text string, limit int, mark string) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + mark
}
