package web

import (
	"encoding/hex"
	"hash"
	"net/http"
	"path"
	"strings"

	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/native/files"
)

// checksum is what a download must come to.
type checksum struct {
	hash   hash.Hash
	digest string
}

func (c *checksum) of(host inspect.Reader, path string) (string, error) {
	c.hash.Reset()
	return inspect.Checksum(host, path, c.hash)
}

func (g getURL) expected(task *module.Task) (*checksum, error) {
	if g.Checksum == "" {
		return nil, nil
	}
	algorithm, digest, ok := strings.Cut(g.Checksum, ":")
	if !ok {
		return nil, fail.Errorf("The checksum parameter has to be in format <algorithm>:<checksum>")
	}
	want := &checksum{hash: files.Hash(algorithm)}
	if want.hash == nil {
		return nil, fail.Errorf("Could not hash file '%s' with algorithm '%s'. Available algorithms: md5, sha1, sha224, sha256, sha384, sha512", g.Dest, algorithm)
	}
	if strings.Contains(digest, "://") {
		var err error
		if digest, err = g.listed(task, digest); err != nil {
			return nil, err
		}
	}
	want.digest = strings.ToLower(strings.Join(strings.FieldsFunc(digest, func(c rune) bool { return strings.ContainsRune(" \t\r\n:-\\", c) }), ""))
	if _, err := hex.DecodeString(want.digest); err != nil || want.digest == "" {
		return nil, fail.Errorf("The checksum format is invalid")
	}
	return want, nil
}

// listed finds the download's digest in a list at an address.
func (g getURL) listed(task *module.Task, address string) (string, error) {
	r := g.request(task, http.MethodGet, g.Timeout)
	r.URL = address
	saved, err := r.download()
	if err != nil {
		return "", err
	}
	list, err := task.Host.ReadFile(saved)
	name := path.Base(urlcreds.Unescape(httpclient.Path(g.URL)))
	if digest := findDigest(list, name); digest != "" || err != nil {
		return digest, err
	}
	return "", fail.Errorf("Unable to find a checksum for file '%s' in '%s'", name, address)
}

// findDigest reads a lone digest, or lines as GNU's tools ("DIGEST *NAME") or BSD's ("SHA256 (NAME) = DIGEST") print.
func findDigest(list, name string) string {
	if words := strings.Fields(list); len(words) == 1 {
		return words[0]
	}
	for line := range strings.Lines(list) {
		if _, digest, ok := strings.Cut(line, "("+name+") = "); ok {
			return digest
		}
		digest, listed, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.TrimPrefix(strings.TrimLeft(listed, " *"), "./") == name {
			return digest
		}
	}
	return ""
}
