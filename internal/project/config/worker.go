package config

import (
	"cmp"
	"strings"

	"github.com/muster/muster/internal/base/pathexpand"
)

// Worker is a cluster's machine on which a run must mean what it would on its client's.
type Worker interface {
	// CheckVariable refuses an environment variable that is not as the client has it.
	CheckVariable(name string) error
	// NewPassword comes before a new password's file is written. It returns the content, which may be that of an
	// overlapping run, and refuses a file that would not last.
	NewPassword(path, content string) (string, error)
	// MayWrite comes before a lookup runs a program or a Python plugin.
	MayWrite()
}

// CheckVariable is that of [Config.Worker], where there is one.
func (c *Config) CheckVariable(name string) error {
	if c == nil || c.Worker == nil {
		return nil
	}
	return c.Worker.CheckVariable(name)
}

// CheckExpansion is [Config.CheckVariable] for each $NAME of a text, and for the HOME behind its leading ~.
func (c *Config) CheckExpansion(text string) (err error) {
	check := func(name string) (string, bool) {
		err = cmp.Or(err, c.CheckVariable(name))
		return "", false
	}
	if pathexpand.Variables(text, check); text == "~" || strings.HasPrefix(text, "~/") {
		check("HOME")
	}
	return err
}
