package web

import (
	"crypto/md5"
	"crypto/sha1"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
)

type getURL struct {
	options
	Dest     string `arg:"dest,required,path" doc:"The file to write, or a folder in which it takes the name that the server gives."`
	Checksum string `arg:"checksum,url" default:"" doc:"ALGORITHM:DIGEST, or ALGORITHM:URL of a list of digests. A file that has it is not downloaded again."`
	Timeout  int    `arg:"timeout" default:"10" doc:"How many seconds the server may stay silent."`
	TmpDest  string `arg:"tmp_dest,path" doc:"The folder that holds the download until it is checked."`
	Backup   bool   `arg:"backup" default:"false" doc:"Keep the old file beside the new one, with the time in its name."`
	fileattr.Attributes
}

// download is what get_url finds. To know whether the file differs, it has to be downloaded, in check mode too.
type download struct {
	file        *module.File
	differences []module.Difference
}

func (g getURL) Read(task *module.Task) (d download, err error) {
	start := time.Now()
	task.Return("url", g.URL, "dest", g.Dest, "checksum_src", nil, "checksum_dest", nil)
	defer func() { task.Return("elapsed", int(time.Since(start).Seconds())) }()
	if g.TmpDest != "" && !inspect.IsDir(task.Host, g.TmpDest) {
		if inspect.Exists(task.Host, g.TmpDest) {
			return d, fail.Errorf("%s is a file but should be a directory.", g.TmpDest)
		}
		return d, fail.Errorf("%s directory does not exist.", g.TmpDest)
	}
	want, err := g.expected(task)
	if err != nil {
		return d, err
	}
	if d.file, err = g.open(task, g.Dest); err != nil {
		return d, err
	}
	r := g.request(task, http.MethodGet, g.Timeout)
	if d.file.Inode.IsRegular() && !g.Force {
		if want == nil {
			ifModified(r, d.file.Inode)
		} else if have, _ := want.of(task.Host, d.file.Path); have == want.digest {
			task.Return("msg", "file already exists")
			d.differences, err = d.file.CompareAttributes()
			return d, err
		}
	}
	return g.fetch(r, d.file, want)
}

func ifModified(r *request, have *inspect.Inode) {
	r.Header.Set("If-Modified-Since", time.Unix(have.Mtim.Unix()).UTC().Format(http.TimeFormat))
}

func (g getURL) open(task *module.Task, path string) (*module.File, error) {
	options := act.FileOptions{Attributes: g.Attributes, Safeguards: act.Safeguards{Backup: g.Backup}}
	return task.FollowedFile(path, options)
}

func (g getURL) fetch(r *request, file *module.File, want *checksum) (d download, err error) {
	task := r.task
	response, err := r.send()
	if err != nil {
		return d, fail.Errorf("Request failed: %w", err).With("status_code", -1)
	}
	defer response.Body.Close()
	if task.Return("status_code", response.Status, "msg", statusMessage(response)); !strings.HasPrefix(response.URL, "http") {
		task.Return("status_code", nil)
	}
	if d.file = file; response.Status == http.StatusNotModified {
		d.differences, err = file.CompareAttributes()
		return d, err
	} else if response.Status != http.StatusOK {
		return d, fail.Errorf("Request failed").With("response", statusMessage(response))
	}
	if file.Inode.IsDir() {
		if d.file, err = g.open(task, path.Join(g.Dest, fileName(response))); err != nil {
			return d, err
		}
		task.Return("dest", d.file.Path)
	}
	content, err := save(task, response.Body, g.TmpDest)
	if err != nil {
		return d, err
	}
	if want != nil {
		if have, _ := want.of(task.Host, content.path); have != want.digest {
			return d, fail.Errorf("The checksum for %s did not match %s; it was %s.", d.file.Path, want.digest, have)
		}
	}
	if content.SHA1, err = inspect.Checksum(task.Host, content.path, sha1.New()); err != nil {
		return d, err
	}
	task.Return("src", content.path, "checksum_src", content.SHA1)
	if old, err := inspect.Checksum(task.Host, d.file.Path, sha1.New()); err == nil {
		task.Return("checksum_dest", old)
	}
	if sum, err := inspect.Checksum(task.Host, content.path, md5.New()); err == nil {
		task.Return("md5sum", sum)
	}
	d.differences, err = d.file.CompareContent(content.Payload)
	return d, err
}

func (getURL) Compare(d download) ([]module.Difference, error) { return d.differences, nil }

func (getURL) Report(r *module.Report[download]) {
	r.ReturnFile(r.Before.file.Path)
	r.ReturnBackup(r.Before.file)
}
