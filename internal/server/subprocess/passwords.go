package subprocess

import (
	"strings"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/digest"
	"github.com/muster/muster/service"
)

// keepOffPasswords refuses an inventory that is, or holds, a password file. A password reads as the name of a host,
// and the review would hand it out as a target.
func keepOffPasswords(cfg *config.Config, source string) error {
	for _, file := range run.PasswordFiles(cfg) {
		if file != "" && reads(source, file) {
			return refusal(service.InvalidRequest, stageRequest, "The inventory %q is, or holds, a password file. Name the inventory's own files.", source)
		}
	}
	return nil
}

// reads reports whether an inventory is a file, or a folder in which that file is not hidden.
func reads(source, file string) bool {
	source, errSource := pathexpand.Existing(source)
	file, errFile := pathexpand.Existing(file)
	return errSource == nil && errFile == nil && digest.Within(source, file) && !strings.Contains(strings.TrimPrefix(file, source), "/.")
}
