package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// fixedTime is the date of every file, 2020-01-01. Some tools take one near zero for a fault.
const fixedTime = 1577836800

// A tree is files by their paths.
type tree map[string]file

type file struct {
	content []byte
	mode    int64
}

func merge(trees ...tree) tree {
	all := tree{}
	for _, t := range trees {
		maps.Copy(all, t)
	}
	return all
}

func (t tree) under(dir string) tree {
	moved := tree{}
	for name, f := range t {
		moved[dir+"/"+name] = f
	}
	return moved
}

// archive returns a .tar.gz with the folders too, in order, all root's.
func (t tree) archive() ([]byte, error) {
	all := maps.Clone(t)
	for name := range t {
		for dir, _ := path.Split(name); dir != ""; dir, _ = path.Split(strings.TrimSuffix(dir, "/")) {
			all[dir] = file{mode: 0o755}
		}
	}
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	w := tar.NewWriter(packer)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		f := all[name]
		header := &tar.Header{Name: name, Mode: f.mode, Size: int64(len(f.content)), ModTime: time.Unix(fixedTime, 0), Uname: "root", Gname: "root"}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), packer.Close())
	return out.Bytes(), err
}

const control = `Package: muster
Version: %s
Architecture: %s
Maintainer: The muster authors
Installed-Size: %d
Depends: openssh-client
Section: admin
Priority: optional
Description: runs Ansible playbooks, unchanged and fast
 muster logs in to each host once and runs tasks through a small native
 helper. The package leaves Ansible's own commands alone: see "muster link".
`

// deb returns a Debian package, in the form that deb(5) describes.
func deb(number, arch string, programs, legal tree) ([]byte, error) {
	docs := tree{"copyright": legal["LICENSE"], "THIRD-PARTY-NOTICES": legal["THIRD-PARTY-NOTICES"]}
	files, size := merge(programs, docs.under("share/doc/muster")).under("./usr"), 0
	for _, f := range files {
		size += (len(f.content) + 1023) / 1024
	}
	// To dpkg it is a tilde that puts 1.2.3-rc.1 before 1.2.3.
	fields := fmt.Appendf(nil, control, strings.Replace(number, "-", "~", 1), arch, size)
	meta, err := tree{"./control": {fields, 0o644}}.archive()
	if err != nil {
		return nil, err
	}
	data, err := files.archive()
	out := []byte("!<arch>\n")
	member := func(name string, content []byte) {
		out = fmt.Appendf(out, "%-16s%-12d0     0     100644  %-10d`\n%s%s", name, fixedTime, len(content), content, "\n"[:len(content)%2])
	}
	member("debian-binary", []byte("2.0\n"))
	member("control.tar.gz", meta)
	member("data.tar.gz", data)
	return out, err
}
