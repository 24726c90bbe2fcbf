//go:build !linux

package facts

import (
	"errors"

	"github.com/muster/muster/internal/lang/value"
)

func readRouting() (routing, error) { return routing{}, errors.New("muster reads them only on Linux") }

func statfs(string) *value.Dict { return &value.Dict{} }

func loadAverage(_ *host, s *sheet) {
	s.warnf("The loadavg fact is missing: muster reads it only on Linux.")
}
