package web

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/muster/muster/internal/module/files"
	"github.com/muster/muster/internal/shell"
)

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// authorizeAtOnce adds the credentials that go with the first request. The task's own header wins.
func (r *request) authorizeAtOnce(target *url.URL) {
	switch {
	case r.header.Get("Authorization") != "":
	case r.Username != "" && r.ForceBasicAuth:
		r.header.Set("Authorization", basic(r.Username, r.Password))
	case r.Username == "" && r.UseNetrc:
		text, _ := r.host.ReadFile(cmp.Or(r.host.Getenv("NETRC"), r.host.Expand("~/.netrc"))) // most hosts have none
		if user, password := netrc(text, target.Hostname()); user != "" && password != "" {
			r.header.Set("Authorization", basic(user, password))
		}
	}
}

// netrc returns a machine's credentials, or the default ones.
func netrc(text, machine string) (user, password string) {
	var words []string
	for line := range strings.Lines(text) {
		if some, err := shell.Split(line); err == nil && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, some...)
		}
	}
	inside := false
	for i := 0; i < len(words)-1; i++ {
		key := words[i]
		if inside && (key == "machine" || key == "default") {
			break
		}
		if key == "default" {
			inside = true
			continue
		}
		switch i++; {
		case key == "machine":
			inside = words[i] == machine
		case inside && key == "login":
			user = words[i]
		case inside && key == "password":
			password = words[i]
		}
	}
	return user, password
}

// answer returns the Authorization header that meets a challenge, or "".
func (r *request) answer(response *http.Response) (answer string) {
	for _, challenge := range response.Header.Values("WWW-Authenticate") {
		scheme, rest, _ := strings.Cut(challenge, " ")
		if strings.EqualFold(scheme, "digest") {
			return r.digest(challengeFields(rest), response.Request.URL.RequestURI())
		}
		if strings.Contains(strings.ToLower(challenge), "basic") {
			answer = basic(r.Username, r.Password)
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
func (r *request) digest(challenge map[string]string, path string) string {
	algorithm := cmp.Or(challenge["algorithm"], "MD5")
	h := files.Hash(strings.ToLower(strings.ReplaceAll(algorithm, "-", "")))
	if h == nil {
		return ""
	}
	sum := func(parts ...string) string {
		h.Reset()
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
	return answer + fmt.Sprintf(", response=%q", sum(sum(r.Username, challenge["realm"], r.Password), nonce, sum(r.method, path)))
}
