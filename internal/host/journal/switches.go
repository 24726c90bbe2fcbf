package journal

import (
	"cmp"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

func (s *scope) addSwitch(host inspect.Reader, a act.Switch) error {
	ask, askErr := packCommand(host, a.Ask)
	back, backErr := packCommand(host, a.Back)
	s.tables = append(s.tables, watchedTable{kind: kindSwitch, how: pack(a.Name, ask, back)})
	return cmp.Or(askErr, backErr)
}

// switches is the table of one setting of a running daemon. It has a row while the setting is on.
type switches struct{}

func (switches) read(host *inspect.Local, how string) (rows, error) {
	f := unpack(how)
	out, err := query(host, unpackCommand(f.at(1)))
	if err == nil && out.Code == 1 {
		return rows{}, nil
	}
	_, err = process.Succeeded(out, err)
	return rows{f.at(0): "on"}, err
}

func (switches) describe(s *step) string { return s.verb() }

func (switches) restore(host *inspect.Local, steps []*step) error {
	_, err := do(host, unpackCommand(unpack(steps[0].how).at(2)))
	return err
}
