// Package urlcreds keeps the credentials in a URL out of messages and command lines. A user alone counts, since that is
// where a token goes. It reads URLs that net/url refuses, such as one whose password is not escaped.
package urlcreds

import (
	"encoding/hex"
	"strings"
)

// Hidden is what stands for credentials, with the marks on either side of them.
const Hidden = "://********@"

// Login is credentials as they are written in a URL.
type Login string

// Cut returns a URL without its credentials, and those.
func Cut(address string) (bare string, login Login) {
	scheme, rest, _ := strings.Cut(address, "://")
	authority := rest[:strings.IndexAny(rest+"/", "/?#")]
	at := strings.LastIndexByte(authority, '@')
	if _, port, _ := strings.Cut(authority, ":"); at < 0 && !strings.HasPrefix(authority, "[") && strings.Trim(port, "0123456789") != "" {
		at = strings.IndexByte(rest, '@') // what cannot be a port is a password with a slash in it
	}
	if at < 0 {
		return address, ""
	}
	return scheme + "://" + rest[at+1:], Login(rest[:at])
}

// Server returns the host of a URL that has no credentials, with any port.
func Server(bare string) string {
	_, rest, _ := strings.Cut(bare, "://")
	return rest[:strings.IndexAny(rest+"/", "/?#")]
}

// IsHTTP reports whether a URL's scheme is http or https.
func IsHTTP(address string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	return scheme == "http" || scheme == "https"
}

// Decoded returns the user and the password.
func (l Login) Decoded() (user, password string) {
	user, password, _ = strings.Cut(string(l), ":")
	return Unescape(user), Unescape(password)
}

// Unescape decodes each %XX, and leaves any other percent sign.
func Unescape(text string) string {
	var out []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if b, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				c, i = b[0], i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}

// Spellings returns the ways in which a program may print the credentials of the URLs in a text. Each has the marks
// that [Hidden] has, so that hiding a user such as "git" spoils nothing else.
func Spellings(text string) (all []string) {
	for at := strings.Index(text, "://"); at >= 0; at = strings.Index(text, "://") {
		if _, login := Cut(text); login != "" {
			user, _, _ := strings.Cut(string(login), ":")
			for _, form := range []string{string(login), user, user + ":****"} { // pip hides only the password
				all = append(all, "://"+form+"@", "://"+Unescape(form)+"@")
			}
			// A program that takes such credentials for a host and a path may quote them alone.
			if end := strings.IndexAny(string(login), "/?#"); end >= 0 {
				all = append(all, string(login), string(login[:end]))
			}
		}
		text = text[at+len("://"):]
	}
	return all
}

// Redact hides the credentials of a URL.
func Redact(address string) string {
	if _, login := Cut(address); login != "" {
		return strings.Replace(address, "://"+string(login)+"@", Hidden, 1)
	}
	return address
}

// RedactText hides the credentials of each URL in a text. There, a space or a quote ends a URL.
func RedactText(text string) string {
	var out strings.Builder
	for {
		at := strings.Index(text, "://")
		if at < 0 {
			return out.String() + text
		}
		end := len(text)
		if size := strings.IndexAny(text[at:], " \t\r\n\"'"); size >= 0 {
			end = at + size
		}
		if next := strings.Index(text[at+1:end], "://"); next >= 0 {
			end = at + 1 + next
		}
		out.WriteString(Redact(text[:end]))
		text = text[end:]
	}
}
