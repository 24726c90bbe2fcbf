package generate

import (
	"archive/tar"
	"fmt"
	"strings"
	"time"
)

// The names are few, so that tasks meet each other's work.
var (
	folders = []string{"etc", "etc/app", "etc/app/conf.d", "srv", "srv/with space"}
	names   = []string{"a.conf", "b.ini", "naïve.txt", "link"}
	words   = []string{"alpha", "beta", "gamma", "delta"}
)

func (d *dice) folder() string { return pick(d, folders...) }
func (d *dice) file() string   { return d.folder() + "/" + pick(d, names...) }
func (d *dice) line() string   { return pick(d, words...) + " = " + pick(d, words...) }

func (d *dice) text() string {
	text := "[main]\n"
	for range d.IntN(5) {
		text += d.line() + "\n"
	}
	return text
}

func rooted(path string) string { return "{{ root }}/" + path }

// dressed sometimes adds attributes. Every mode leaves the owner in charge, so a case needs no root.
func (d *dice) dressed(args object, modes ...string) object {
	if d.oneIn(2) {
		args["mode"] = pick(d, modes...)
	}
	if d.System && d.oneIn(3) {
		args["owner"] = pick(d, "root", "daemon", pick(d, accounts...))
	}
	return args
}

func (d *dice) asFile(args object) object {
	return d.dressed(args, "0600", "0640", "0644", "0755", "g+w", "o-r")
}

func (d *dice) asFolder(args object) object { return d.dressed(args, "0700", "0750", "0755", "2775") }

// tasks draws a task, or a question and a task that depends on its answer.
func (d *dice) tasks(n int) []object {
	task, result := d.change(), fmt.Sprint("found", n)
	if d.oneIn(5) {
		task["notify"] = pick(d, "first", "topic")
	}
	switch d.IntN(10) {
	case 0:
		task["when"] = pick(d, "", "not ") + result + ".stat.exists | default(false)"
		return []object{{"stat": object{"path": rooted(d.file())}, "register": result}, task}
	case 1:
		task = object{"copy": object{"dest": rooted(d.file()), "content": "{{ " + result + ".content | b64decode }}# copy\n"}, "when": result + " is succeeded"}
		return []object{{"slurp": object{"src": rooted(d.file())}, "register": result}, task}
	case 2:
		task["register"] = result
		then := d.change()
		then["when"] = result + " is changed"
		return []object{task, then}
	}
	return []object{task}
}

func (d *dice) change() object {
	if d.System && d.oneIn(3) {
		return d.systemChange()
	}
	file, folder, state := rooted(d.file()), rooted(d.folder()), pick(d, "present", "present", "absent")
	switch d.IntN(17) {
	case 0, 1:
		return object{"file": d.asFolder(object{"path": folder, "state": "directory", "recurse": d.oneIn(4)})}
	case 2:
		return object{"file": object{"path": pick(d, file, file, folder), "state": "absent"}}
	case 3:
		return object{"file": d.asFile(object{"path": file, "state": pick(d, "file", "touch")})}
	case 4:
		return object{"file": object{"path": file, "src": pick(d, names[:3]...), "state": "link", "force": true, "follow": false}}
	case 5:
		return object{"file": object{"path": file, "src": rooted(d.file()), "state": "hard", "force": true}}
	case 6, 7:
		return object{"copy": d.asFile(object{"dest": file, "content": d.text(), "force": !d.oneIn(5), "follow": d.oneIn(3)})}
	case 8:
		return object{"copy": d.asFile(object{"dest": folder + "/{{ item }}", "content": "{{ item }}\n"}), "loop": names[:1+d.IntN(3)]}
	case 9:
		return object{"copy": d.asFile(object{"src": rooted(d.file()), "dest": pick(d, file, folder+"/"), "remote_src": true})}
	case 10:
		return object{"template": d.asFile(object{"src": d.keep(".j2", d.text()+"word = {{ word }}\n"), "dest": file})}
	case 11, 12:
		args := object{"path": file, "line": d.line(), "state": state, "create": true}
		if d.oneIn(2) {
			args["regexp"] = "^" + pick(d, words...)
		}
		return object{"lineinfile": d.asFile(args)}
	case 13:
		return object{"blockinfile": d.asFile(object{"path": file, "block": d.line(), "state": state, "create": true})}
	case 14:
		return object{"replace": object{"path": file, "regexp": pick(d, words...), "replace": pick(d, words...)}}
	case 15:
		return object{"ini_file": d.asFile(object{"path": file, "section": pick(d, "main", "extra"), "option": pick(d, words...), "value": pick(d, words...), "state": state})}
	}
	return object{"unarchive": object{"src": d.keep(".tar", d.archive()), "dest": pick(d, rooted("etc"), folder)}}
}

// keep adds a file to the project, and returns its name.
func (d *dice) keep(extension, content string) string {
	name := fmt.Sprint("file", len(d.files), extension)
	d.files[name] = content
	return name
}

func (d *dice) archive() string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	add := func(h tar.Header, content string) {
		h.ModTime, h.Size = time.Unix(1e9, 0), int64(len(content))
		_ = w.WriteHeader(&h) // it goes to memory
		_, _ = w.Write([]byte(content))
	}
	add(tar.Header{Name: "app/", Typeflag: tar.TypeDir, Mode: pick[int64](d, 0o755, 0o750)}, "")
	for _, name := range names[:1+d.IntN(3)] {
		add(tar.Header{Name: pick(d, "", "app/", "app/conf.d/") + name, Mode: pick[int64](d, 0o644, 0o600)}, d.text())
	}
	if d.oneIn(2) {
		add(tar.Header{Name: "app/link", Typeflag: tar.TypeSymlink, Linkname: "a.conf", Mode: 0o777}, "")
	}
	_ = w.Close()
	return out.String()
}
