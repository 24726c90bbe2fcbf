package httpclient

import (
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
)

// Basic returns the value of an Authorization header.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// authorizeAtOnce adds the credentials that go with the first request. The request's own header wins.
func (c *Client) authorizeAtOnce(r *Request, target address) {
	switch {
	case r.Header.Get("Authorization") != "":
	case r.Username != "" && r.BasicAtOnce:
		r.Header.Set("Authorization", Basic(r.Username, r.Password))
	case r.Username == "" && !c.NoNetrc:
		if user, password := c.netrcLogin(target.host()); user != "" && password != "" {
			r.Header.Set("Authorization", Basic(user, password))
		}
	}
}

// answer returns the Authorization header that meets a challenge, or "".
func (r *Request) answer(response *Response, target address) (answer string) {
	for _, challenge := range response.Header.Values("WWW-Authenticate") {
		scheme, rest, _ := strings.Cut(challenge, " ")
		if strings.EqualFold(scheme, "digest") {
			return r.digest(challengeFields(rest), target.requestURI())
		}
		if strings.Contains(strings.ToLower(challenge), "basic") {
			answer = Basic(r.Username, r.Password)
		}
	}
	return answer
}

// challengeFields reads `realm="a, b", nonce=c`.
func challengeFields(text string) map[string]string {
	fields := map[string]string{}
	for {
		name, rest, found := strings.Cut(text, "=")
		if !found {
			return fields
		}
		rest, quoted := strings.CutPrefix(strings.TrimSpace(rest), `"`)
		end := ","
		if quoted {
			end = `"`
		}
		fields[strings.ToLower(strings.Trim(name, " ,"))], text, _ = strings.Cut(rest, end)
	}
}

// digest answers as RFC 7616 describes.
func (r *Request) digest(challenge map[string]string, path string) string {
	algorithm := cmp.Or(challenge["algorithm"], "MD5")
	newHash := map[string]func() hash.Hash{"MD5": md5.New, "SHA": sha1.New, "SHA-1": sha1.New, "SHA-256": sha256.New, "SHA-512": sha512.New}[strings.ToUpper(algorithm)]
	if newHash == nil {
		return ""
	}
	sum := func(parts ...string) string {
		h := newHash()
		h.Write([]byte(strings.Join(parts, ":")))
		return hex.EncodeToString(h.Sum(nil))
	}
	nonce := challenge["nonce"]
	answer := fmt.Sprintf("Digest username=%q, realm=%q, nonce=%q, uri=%q, algorithm=%s", r.Username, challenge["realm"], nonce, path, algorithm)
	if challenge["qop"] != "" {
		ours := rand.Text()
		answer += fmt.Sprintf(", qop=auth, nc=00000001, cnonce=%q", ours)
		nonce += ":00000001:" + ours + ":auth"
	}
	if opaque, ok := challenge["opaque"]; ok {
		answer += fmt.Sprintf(", opaque=%q", opaque)
	}
	return answer + fmt.Sprintf(", response=%q", sum(sum(r.Username, challenge["realm"], r.Password), nonce, sum(r.Method, path)))
}
