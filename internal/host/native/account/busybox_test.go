package account

import (
	"errors"
	"testing"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/wire"
)

func TestANewUIDOnBusyBoxIsNotLeftToAModuleThatIgnoresIt(t *testing.T) {
	_, err := editLine(conf.File{}, "ops", []module.Difference{{What: "uid"}})
	if failure, ok := errors.AsType[*fail.Error](err); !ok || failure.Values.Has(wire.NotNativeKey) {
		t.Errorf("got %#v", err)
	}
}
