package controller

import (
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cluster/relay"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/vars"
)

// zoneVariable is the one that names a host's zone.
const zoneVariable = "muster_zone"

// zones reads the zones of hosts.
type zones struct {
	vars *vars.Manager
	// dir is the first play's folder.
	dir   string
	known sync.Map // of a host's name to its knownZone
}

type knownZone struct {
	name    string
	version uint64
}

// of is [relay.Router.Zone].
func (z *zones) of(host string) (string, error) {
	version := z.vars.Inventory.Version()
	if known, ok := z.known.Load(host); ok && known.(knownZone).version == version {
		return known.(knownZone).name, nil
	}
	if z.vars.Inventory.Host(host) == nil {
		return "", nil
	}
	v, found, err := z.vars.InventoryVar(host, z.dir, zoneVariable)
	name := relay.DefaultZone
	switch kind := value.TypeName(v); {
	case err != nil:
		return "", diag.Errorf(diag.Variables, diag.Pos{}, "The %s of %s cannot be read: %w", zoneVariable, host, err)
	case found && (kind != "str" && kind != "int" || value.Str(v) == ""):
		return "", diag.Errorf(diag.Variables, diag.Pos{}, "The %s of %s must be a name, not %s.", zoneVariable, host, value.Repr(v))
	case found:
		name = value.Str(v)
	}
	z.known.Store(host, knownZone{name, version})
	return name, nil
}
