package project

import "unsafe"

// origin identifies a string by where its bytes are, not by what they say. A string keeps its origin while it is passed
// around, and loses it when anything builds a new one. So a host cannot gain trust by repeating the user's words.
// Holding an origin also keeps its bytes from being reused.
type origin struct {
	data *byte
	size int
}

func originOf(text string) origin { return origin{unsafe.StringData(text), len(text)} }

// Trust records this very string as written by the user.
func (l *Loader) Trust(text string) { l.written.add(originOf(text)) }

// Wrote reports whether text is, unchanged, a string or a key of something trusted that was loaded, and not under
// !unsafe, or was given to [Loader.Trust]. An equal string from anywhere else is not.
func (l *Loader) Wrote(text string) bool { return text == "" || l.written.has(originOf(text)) }
