package httpapi

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/muster/muster/internal/secret/tokenfile"
	"github.com/muster/muster/service"
)

// token is the hash of a token, so that comparing two takes the same time whatever their lengths.
type token [sha256.Size]byte

func (t token) matches(given string) bool {
	sum := sha256.Sum256([]byte(given))
	return subtle.ConstantTimeCompare(t[:], sum[:]) == 1
}

// loadToken reads a token from a private file. If there is no such file, it makes one with a new token.
func loadToken(path string) (token, error) {
	word, err := tokenfile.Load(path, rand.Text())
	return sha256.Sum256([]byte(word)), err
}

// approvers has the tokens that may apply a waiting plan, by their owners' names.
type approvers map[string]token

// owner is empty for a token that is none of theirs.
func (a approvers) owner(given string) (owner string) {
	for name, t := range a {
		if t.matches(given) {
			owner = name
		}
	}
	return owner
}

func bearer(r *http.Request) string {
	if scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return given
	}
	return ""
}

// forOperators admits the API's token. It takes nothing that a browser would send unasked.
func forOperators(t token, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !t.matches(bearer(r)) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="muster API"`)
			refuse(w, errorf(service.Unauthorized, "This route needs the API token, as 'Authorization: Bearer TOKEN'."))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// readersToken also takes the password that a browser asks for. Unlike a cookie, that is not sent to the other ports of this machine.
func readersToken(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return bearer(r)
}

// forReaders admits the records' token, and those of the approvers.
func forReaders(t token, others approvers, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if given := readersToken(r); !t.matches(given) && others.owner(given) == "" {
			w.Header().Set("WWW-Authenticate", `Basic realm="muster records"`)
			refuse(w, errorf(service.Unauthorized, "This page needs the records token, as the password of any user name."))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// sameSite refuses what a browser sends on behalf of another site: a request from one of its pages, or one for its
// name after DNS has pointed that name here. The certificate is nil without TLS.
func sameSite(certificate *x509.Certificate, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, v := range map[string]string{
			"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY",
			"Referrer-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, v)
		}
		own := url.URL{Scheme: "http", Host: r.Host}
		if r.TLS != nil {
			own.Scheme = "https"
		}
		name, origin, site := own.Hostname(), r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		local := strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
		switch {
		case !local && (certificate == nil || certificate.VerifyHostname(name) != nil):
			refuse(w, errorf(service.Forbidden, "This server answers only to localhost, to loopback addresses and to the names in its certificate."))
		case origin != "" && origin != own.String(), site != "" && site != "same-origin" && site != "none":
			refuse(w, errorf(service.Forbidden, "Requests from other sites are refused. To open a page, put its address in the address bar."))
		default:
			next.ServeHTTP(w, r)
		}
	})
}
