package httpapi

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/service"
)

const minToken = 20

// token is the hash of a token, so that comparing two takes the same time whatever their lengths.
type token [sha256.Size]byte

func (t token) matches(given string) bool {
	sum := sha256.Sum256([]byte(given))
	return subtle.ConstantTimeCompare(t[:], sum[:]) == 1
}

// loadToken reads a token from a private file. If there is no such file, it makes one with a new token.
func loadToken(path string) (token, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return token{}, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(f, rand.Text())
		err = errors.Join(err, f.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return token{}, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
		return token{}, fmt.Errorf("The token file %s is open to other accounts. Give it the mode 0600.", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return token{}, err
	}
	words := strings.Fields(bom.Trim(string(content)))
	if len(words) != 1 || len(words[0]) < minToken {
		return token{}, fmt.Errorf("The token file %s must hold one word of at least %d characters. Remove it to have one made.", path, minToken)
	}
	return sha256.Sum256([]byte(words[0])), nil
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

// forReaders admits the records' token, also as the password that a browser asks for. Unlike a cookie, that password is
// not sent to the other ports of this machine.
func forReaders(t token, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := bearer(r)
		if _, password, ok := r.BasicAuth(); ok {
			given = password
		}
		if !t.matches(given) {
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
