// Package targetlog words the line that a host's syslog gets for each module. It is made on the controller, which alone
// knows what is secret.
package targetlog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/base/shorten"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/secret/mask"
)

// Log is how a task is logged on its host.
type Log struct {
	// Off is true under no_log and NO_TARGET_SYSLOG.
	Off bool
	// Facility is a name such as LOG_LOCAL3, and Info what TARGET_LOG_INFO puts before each message.
	Facility, Info string
}

// For reads the settings for a host.
func For(cfg *config.Config, vars config.Vars, noLog bool) (Log, error) {
	off, offErr := config.NoTargetSyslog.For(cfg, vars)
	facility, facilityErr := config.SyslogFacility.For(cfg, vars)
	info, infoErr := config.TargetLogInfo.For(cfg, vars)
	return Log{Off: off || noLog, Facility: facility, Info: info}, cmp.Or(offErr, facilityErr, infoErr)
}

// Withheld stands for an argument that is not logged.
const Withheld = "NOT_LOGGING_PARAMETER"

// A longer value or line is cut. Syslog daemons take 8 KiB by default.
const (
	maxValue = 2000
	maxLine  = 8000
)

// Line returns the datagram for /dev/log, or "" if there is to be none. It has no time, since the daemon adds that.
// Without a schema to tell which arguments are secret, only their names are given.
func (l Log) Line(module string, args *value.Dict, schema *param.Schema, masker mask.Masker) string {
	if l.Off {
		return ""
	}
	const info = 6
	line := append(make([]byte, 0, 256), '<')
	line = strconv.AppendInt(line, int64(facility(l.Facility)<<3|info), 10)
	line = append(append(append(line, ">ansible-"...), plain(module)...), ": "...)
	return shorten.To(string(l.appendMessage(line, args, schema, masker)), maxLine, "...")
}

// Command returns a line of shell that logs a module with only the names of its arguments, for a host without a helper.
func (l Log) Command(module string, args *value.Dict, masker mask.Masker) string {
	if l.Off {
		return ""
	}
	message := shorten.To(string(l.appendMessage(nil, args, nil, masker)), maxLine, "...")
	return shell.Join([]string{"logger", "-t", "ansible-" + plain(module), "-p", facilities[facility(l.Facility)] + ".info", "--", message})
}

func (l Log) appendMessage(line []byte, args *value.Dict, schema *param.Schema, masker mask.Masker) []byte {
	if l.Info != "" {
		line = append(append(line, plain(masker.Text(l.Info))...), ' ')
	}
	line = append(line, "Invoked with"...)
	for name, v := range args.All() {
		if strings.HasPrefix(name, "_") && name != "_raw_params" && name != "_uses_shell" {
			continue
		}
		text := Withheld
		if schema != nil && isLogged(schema.Find(name)) {
			text = shorten.To(value.Str(masker.Value(v)), maxValue, "...")
		}
		line = append(append(append(append(line, ' '), plain(masker.Text(name))...), '='), plain(text)...)
	}
	return line
}

// isLogged is false of secrets, of what a module does not know, and of the content in which secrets travel unmarked.
func isLogged(p *param.Param) bool {
	return p != nil && !p.Secret && !slices.Contains([]string{"content", "body", "headers", "stdin", "responses"}, p.Name)
}

// plain escapes the characters with which a value could pass for another line of the log.
func plain(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// facilities are in the order of their numbers. Only the kernel can log under the first.
var facilities = []string{
	1: "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp",
	16: "local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7",
}

// facility returns the number of a facility. As in Ansible, one that is not known is LOG_USER.
func facility(name string) int {
	return max(1, slices.Index(facilities, strings.ToLower(strings.TrimPrefix(name, "LOG_"))))
}
