package web

import (
	"crypto/md5"
	"crypto/sha1"
	"encoding/hex"
	"hash"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/module/files"
)

type getURL struct {
	options
	Dest     string `arg:"dest,required,path" doc:"The file to write, or a folder in which it takes the name that the server gives."`
	Checksum string `arg:"checksum" default:"" doc:"ALGORITHM:DIGEST, or ALGORITHM:URL of a list of digests. A file that has it is not downloaded again."`
	Timeout  int    `arg:"timeout" default:"10" doc:"How many seconds the server may stay silent."`
	TmpDest  string `arg:"tmp_dest,path" doc:"The folder that holds the download until it is checked."`
	Backup   bool   `arg:"backup" default:"false" doc:"Keep the old file beside the new one, with the time in its name."`
	module.Attributes
}

// download is what get_url finds. To know whether the file differs, it has to be downloaded, in check mode too.
type download struct {
	file        *module.File
	differences []module.Difference
}

func (g getURL) Read(host *module.Reader) (d download, err error) {
	start := time.Now()
	host.Return("url", g.URL, "dest", g.Dest, "checksum_src", nil, "checksum_dest", nil)
	defer func() { host.Return("elapsed", int(time.Since(start).Seconds())) }()
	if g.TmpDest != "" && !host.IsDir(g.TmpDest) {
		if host.Exists(g.TmpDest) {
			return d, module.Failf("%s is a file but should be a directory.", g.TmpDest)
		}
		return d, module.Failf("%s directory does not exist.", g.TmpDest)
	}
	want, err := g.expected(host)
	if err != nil {
		return d, err
	}
	if d.file, err = g.open(host, g.Dest); err != nil {
		return d, err
	}
	r := g.request(host, http.MethodGet, g.Timeout)
	if d.file.Inode.IsRegular() && !g.Force {
		if want == nil {
			ifModified(r, d.file.Inode)
		} else if have, _ := want.of(host, d.file.Path); have == want.digest {
			host.Return("msg", "file already exists")
			d.differences, err = d.file.CompareAttributes()
			return d, err
		}
	}
	return g.fetch(r, d.file, want)
}

func ifModified(r *request, have *module.Inode) {
	r.header.Set("If-Modified-Since", time.Unix(have.Mtim.Unix()).UTC().Format(http.TimeFormat))
}

func (g getURL) open(host *module.Reader, path string) (*module.File, error) {
	options := module.FileOptions{Attributes: g.Attributes, Safeguards: module.Safeguards{Backup: g.Backup}}
	return host.FollowedFile(path, options)
}

func (g getURL) fetch(r *request, file *module.File, want *checksum) (d download, err error) {
	host := r.host
	response, err := r.send()
	if err != nil {
		return d, module.Failf("Request failed: %w", err).With("status_code", -1)
	}
	defer response.Body.Close()
	host.Return("status_code", response.StatusCode, "msg", statusMessage(response))
	if d.file = file; response.StatusCode == http.StatusNotModified {
		d.differences, err = file.CompareAttributes()
		return d, err
	} else if response.StatusCode != http.StatusOK {
		return d, module.Failf("Request failed").With("response", statusMessage(response))
	}
	if file.Inode.IsDir() {
		if d.file, err = g.open(host, path.Join(g.Dest, fileName(response))); err != nil {
			return d, err
		}
		host.Return("dest", d.file.Path)
	}
	content, err := save(host, response.Body, g.TmpDest)
	if err != nil {
		return d, err
	}
	if want != nil {
		if have, _ := want.of(host, content.path); have != want.digest {
			return d, module.Failf("The checksum for %s did not match %s; it was %s.", d.file.Path, want.digest, have)
		}
	}
	if content.SHA1, err = host.Checksum(content.path, sha1.New()); err != nil {
		return d, err
	}
	host.Return("src", content.path, "checksum_src", content.SHA1)
	if old, err := host.Checksum(d.file.Path, sha1.New()); err == nil {
		host.Return("checksum_dest", old)
	}
	if sum, err := host.Checksum(content.path, md5.New()); err == nil {
		host.Return("md5sum", sum)
	}
	d.differences, err = host.CompareContent(d.file, content.Payload)
	return d, err
}

func (getURL) Compare(d download) ([]module.Difference, error) { return d.differences, nil }

func (getURL) Report(r *module.Report[download]) {
	f := r.Before.file
	if r.ReturnFile(f.Path); f.BackupPath != "" {
		r.Return("backup_file", f.BackupPath)
	}
}

// fileName returns the name that a server gives its answer, which can never lead to another folder.
func fileName(response *http.Response) string {
	_, fields, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition")) // often absent
	for _, name := range []string{fields["filename"], response.Request.URL.EscapedPath()} {
		if _, name = path.Split(name); name != "" && name != "." && name != ".." {
			return name
		}
	}
	return "index.html"
}

// checksum is what a download must come to.
type checksum struct {
	hash   hash.Hash
	digest string
}

func (c *checksum) of(host *module.Reader, path string) (string, error) {
	c.hash.Reset()
	return host.Checksum(path, c.hash)
}

func (g getURL) expected(host *module.Reader) (*checksum, error) {
	if g.Checksum == "" {
		return nil, nil
	}
	algorithm, digest, ok := strings.Cut(g.Checksum, ":")
	if !ok {
		return nil, module.Failf("The checksum parameter has to be in format <algorithm>:<checksum>")
	}
	want := &checksum{hash: files.Hash(algorithm)}
	if want.hash == nil {
		return nil, module.Failf("Could not hash file '%s' with algorithm '%s'. Available algorithms: md5, sha1, sha224, sha256, sha384, sha512", g.Dest, algorithm)
	}
	if strings.Contains(digest, "://") {
		var err error
		if digest, err = g.listed(host, digest); err != nil {
			return nil, err
		}
	}
	want.digest = strings.ToLower(strings.Join(strings.FieldsFunc(digest, func(c rune) bool { return strings.ContainsRune(" \t\r\n:-\\", c) }), ""))
	if _, err := hex.DecodeString(want.digest); err != nil || want.digest == "" {
		return nil, module.Failf("The checksum format is invalid")
	}
	return want, nil
}

// listed finds the download's digest in a list at an address.
func (g getURL) listed(host *module.Reader, address string) (string, error) {
	source, err := url.Parse(g.URL)
	if err != nil {
		return "", module.Failf("The url is not valid.")
	}
	r := g.request(host, http.MethodGet, g.Timeout)
	r.URL = address
	saved, err := r.download()
	if err != nil {
		return "", err
	}
	list, err := host.ReadFile(saved)
	name := path.Base(source.Path)
	if digest := findDigest(list, name); digest != "" || err != nil {
		return digest, err
	}
	return "", module.Failf("Unable to find a checksum for file '%s' in '%s'", name, address)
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
