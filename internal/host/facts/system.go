package facts

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
)

func cmdline(h *host, s *sheet) {
	words, _ := shell.Split(h.text("/proc/cmdline"))
	if len(words) == 0 {
		return
	}
	last, every := &value.Dict{}, &value.Dict{}
	for _, word := range words {
		name, text, valued := strings.Cut(word, "=")
		var v any = true
		if valued {
			v = text
		}
		last.Set(name, v)
		if earlier, repeated := every.Get(name); repeated && valued {
			v = append(value.Items(earlier), v)
		}
		every.Set(name, v)
	}
	s.add("cmdline", last, "proc_cmdline", every)
}

func dateTime(h *host, s *sheet) {
	s.Set("date_time", describeTime(time.Now().In(inspect.Zone(h.reader))))
}

func describeTime(now time.Time) *value.Dict {
	summer := now
	for month := range 12 {
		if t := now.AddDate(0, month, 0); t.IsDST() {
			summer = t
		}
	}
	epoch, basic := strconv.FormatInt(now.Unix(), 10), now.Format("20060102T150405")
	week := (now.YearDay() + 6 - (int(now.Weekday())+6)%7) / 7 // week 1 starts on the year's first Monday
	return value.DictOf("year", now.Format("2006"), "month", now.Format("01"), "weekday", now.Format("Monday"),
		"weekday_number", strconv.Itoa(int(now.Weekday())), "weeknumber", fmt.Sprintf("%02d", week), "day", now.Format("02"),
		"hour", now.Format("15"), "minute", now.Format("04"), "second", now.Format("05"), "epoch", epoch, "epoch_int", epoch,
		"date", now.Format(time.DateOnly), "time", now.Format(time.TimeOnly),
		"iso8601_micro", now.UTC().Format("2006-01-02T15:04:05.000000Z"), "iso8601", now.UTC().Format(time.RFC3339),
		"iso8601_basic", fmt.Sprintf("%s%06d", basic, now.Nanosecond()/1000), "iso8601_basic_short", basic,
		"tz", now.Format("MST"), "tz_dst", summer.Format("MST"), "tz_offset", now.Format("-0700"))
}

func environment(h *host, s *sheet) {
	env := &value.Dict{}
	for _, entry := range h.reader.Env().All() {
		name, text, _ := strings.Cut(entry, "=")
		env.Set(name, text)
	}
	s.Set("env", env)
}

func hostKeys(h *host, s *sheet) {
	for _, dir := range []string{"/etc/ssh", "/etc/openssh", "/etc"} {
		for _, kind := range []string{"dsa", "rsa", "ecdsa", "ed25519"} {
			if fields := strings.Fields(h.text(dir + "/ssh_host_" + kind + "_key.pub")); len(fields) > 1 {
				s.add("ssh_host_key_"+kind+"_public", fields[1], "ssh_host_key_"+kind+"_public_keytype", fields[0])
			}
		}
		if s.Len() > 0 {
			return
		}
	}
}

func user(h *host, s *sheet) {
	r := h.reader
	name := cmp.Or(r.Env().Get("LOGNAME"), r.Env().Get("USER"), r.Env().Get("LNAME"), r.Env().Get("USERNAME"))
	u, _ := inspect.FindUser(r, name)
	if u == nil {
		u, _ = inspect.FindUser(r, strconv.Itoa(unix.Getuid()))
	}
	if u != nil {
		s.add("user_id", cmp.Or(name, u.Name), "user_uid", u.UID, "user_gid", u.GID, "user_gecos", u.Comment, "user_dir", u.Home, "user_shell", u.Shell)
	}
	s.add("real_user_id", unix.Getuid(), "effective_user_id", r.Env().UID(), "real_group_id", unix.Getgid(), "effective_group_id", r.Env().GID())
}

func chroot(h *host, s *sheet) {
	ours, _ := h.reader.Stat(h.root + "/")
	if ours == nil {
		return
	}
	if first, _ := h.reader.Stat(h.root + "/proc/1/root/."); first != nil {
		s.Set("is_chroot", h.reader.Env().Get("debian_chroot") != "" || !ours.Same(first))
		return
	}
	// Only root may look there. Others can tell by the inode that the root of a file system has.
	const btrfs, xfs = 0x9123683e, 0x58465342
	var fs unix.Statfs_t
	_ = unix.Statfs(h.root+"/", &fs) // an unknown kind is taken for ext4
	top := cmp.Or(map[uint32]uint64{btrfs: 256, xfs: 128}[uint32(fs.Type)], 2)
	s.Set("is_chroot", h.reader.Env().Get("debian_chroot") != "" || ours.Ino != top)
}

func dns(h *host, s *sheet) {
	found := &value.Dict{}
	for line := range strings.Lines(h.text("/etc/resolv.conf")) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch key, rest := words[0], words[1:]; key {
		case "nameserver":
			found.Set("nameservers", append(value.Strings(found.At("nameservers")), rest...))
		case "domain":
			found.Set(key, rest[0])
		case "search", "sortlist":
			found.Set(key, rest)
		case "options":
			options := &value.Dict{}
			for _, option := range rest {
				if name, text, valued := strings.Cut(option, ":"); valued {
					options.Set(name, text)
				} else {
					options.Set(name, true)
				}
			}
			found.Set(key, options)
		}
	}
	s.Set("dns", found)
}

func fibreChannel(h *host, s *sheet) {
	names := []string{}
	for _, port := range h.list("/sys/class/fc_host") {
		names = append(names, strings.TrimPrefix(h.text("/sys/class/fc_host/"+port+"/port_name"), "0x"))
	}
	s.Set("fibre_channel_wwn", names)
}

func iscsi(h *host, s *sheet) {
	s.Set("iscsi_iqn", pairs(h.text("/etc/iscsi/initiatorname.iscsi"), "=")["InitiatorName"])
}

func nvme(h *host, s *sheet) {
	s.Set("hostnqn", "")
	for line := range strings.Lines(h.text("/etc/nvme/hostnqn")) {
		if strings.HasPrefix(line, "nqn.") {
			s.Set("hostnqn", strings.TrimSpace(line))
			return
		}
	}
}
